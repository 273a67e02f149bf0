"""From tokens to rows of feature ids."""
