"""The model file, and how objects are written to it."""
