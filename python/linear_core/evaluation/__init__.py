"""A model's answers for labelled rows, and cross-validation."""
