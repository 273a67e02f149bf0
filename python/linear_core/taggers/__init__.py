"""Sequence taggers: four ways to learn the weights of one first-order chain."""
