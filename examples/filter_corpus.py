"""Drop the likely spam from a corpus of any size: `python filter_corpus.py MODEL CORPUS > kept.jsonl`."""

import json
import sys
from itertools import compress

import linear_core as lc

model_path, corpus = sys.argv[1:]
model = lc.load(model_path).set_params(n_jobs=-1)
spam = model.classes_.tolist().index("spam")

for texts, _ in lc.open_texts(corpus, labelled=False):
    for text in compress(texts, model.predict_proba(texts)[:, spam] < 0.5):
        print(json.dumps({"text": text}))
