"""Add a label and its probability to a data frame."""

from pathlib import Path

import pandas as pd

import linear_core as lc

known = pd.read_csv(Path(__file__).with_name("messages.csv"))
model = lc.TextClassifier().fit(known["text"], known["label"])

inbox = pd.DataFrame({"text": ["I was charged twice this month", "My parcel has not arrived"]})
inbox["label"] = model.predict(inbox["text"])
inbox["probability"] = model.predict_proba(inbox["text"]).max(axis=1)
print(inbox.to_string(index=False))
