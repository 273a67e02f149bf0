"""Buffers, arrays, interrupts and random numbers."""
