"""The compiled modules, for any processor."""
