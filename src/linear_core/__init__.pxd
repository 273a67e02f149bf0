# Makes this folder the `linear_core` package for cimport.
