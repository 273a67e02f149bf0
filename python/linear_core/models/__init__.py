"""Classifiers on matrices, and their solvers."""
