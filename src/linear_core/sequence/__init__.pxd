"""The lattice and the taggers' training."""
