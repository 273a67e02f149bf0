"""The weights of a linear model, and the optimisers that find them."""
