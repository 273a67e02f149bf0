"""Hashes, and exact tables of strings and of pairs."""
