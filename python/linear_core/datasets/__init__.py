"""Labelled rows in memory or on disk, and how they are split."""
