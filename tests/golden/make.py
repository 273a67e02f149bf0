"""`python -m tests.golden.make` saves a model of each kind with its answers, for later releases to open.

It adds only what is missing from the present format's folder: a released file is never made again.
"""

import json
from pathlib import Path

from linear_core.persistence.model_file import FORMAT_VERSION
from tests.hardening.kinds import KINDS, answers


def main():
    folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name, kind in KINDS.items():
        if (path := folder / f"{name}.lcm").exists():
            continue
        model = kind.train()
        model.save(path)
        labels, numbers = answers(model, kind.questions)
        record = {
            "questions": kind.raw_questions,
            "labels": labels,
            "numbers": numbers.astype(float).round(6).tolist(),
        }
        path.with_suffix(".json").write_text(json.dumps(record, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
