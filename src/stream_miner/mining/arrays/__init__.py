"""Kernels' tools, and the arrays that stand in for Python's lists and strings."""
