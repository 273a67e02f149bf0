"""Threads, memory, progress bars, and arrays as compiled code takes them."""
