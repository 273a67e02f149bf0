"""Each peer with its settings, behind `fit`, `predict` and `predict_one`."""
