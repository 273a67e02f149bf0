"""Vector primitives for each instruction set, and the check of the processor."""
