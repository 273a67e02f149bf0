"""Featurizers: texts or dicts in, float32 CSR matrices out."""
