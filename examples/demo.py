"""Train on a file of labelled texts, save the model, load it again and classify.

Usage: python examples/demo.py [DATA]
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import linear_core as lc
from linear_core.escaping import printable


def main(path):
    rows = list(zip(*lc.read_texts(path), strict=True))
    random.Random(0).shuffle(rows)
    held_out = max(len(rows) // 5, 1)
    (new_texts, new_labels), (texts, labels) = (
        zip(*rows[:held_out], strict=True),
        zip(*rows[held_out:], strict=True),
    )

    start = time.perf_counter()
    classifier = lc.TextClassifier().fit(texts, labels)
    print(f"Trained on {len(texts):,} texts in {time.perf_counter() - start:.2f} s")

    with tempfile.TemporaryDirectory() as folder:
        classifier.save(Path(folder, "demo.lcm"))
        classifier = lc.load(Path(folder, "demo.lcm"))
    accuracy = classifier.score(new_texts, new_labels)
    print(f"Saved and loaded. Accuracy on {held_out:,} other texts: {accuracy:.1%}\n")

    for text in new_texts[:5]:
        [[(label, probability)]] = classifier.predict_top_k([text], 1)
        print(f"{printable(str(label)):>12} {probability:4.0%}  {printable(text[:80])}")
    why = classifier.explain(new_texts[0][:300])
    print(f"\nWhy the first is {why.to_terminal(5, color=sys.stdout.isatty())}")


if __name__ == "__main__":
    try:
        main(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("messages.csv"))
    except (OSError, ValueError) as error:
        sys.exit(f"demo: {printable(str(error))}")
