"""Helpers for the kernels, the functions that Numba compiles."""
