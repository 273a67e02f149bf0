"""A text column and a number in a scikit-learn pipeline, tuned by grid search."""

from pathlib import Path

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler

import linear_core as lc

messages = pd.read_csv(Path(__file__).with_name("messages.csv"))
messages["length"] = messages["text"].str.len()

columns = ColumnTransformer([("text", lc.TextVectorizer(), "text"), ("length", MaxAbsScaler(), ["length"])])
pipeline = Pipeline([("columns", columns), ("model", lc.LinearSVM())])
search = GridSearchCV(pipeline, {"columns__text__chars": [None, (3, 4)], "model__C": [0.3, 3]}, cv=3)
search.fit(messages[["text", "length"]], messages["label"])
print(f"accuracy {search.best_score_:.1%} with {search.best_params_}")
