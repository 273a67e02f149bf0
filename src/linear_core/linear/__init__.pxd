"""Losses, weights and the solvers' inner loops."""
