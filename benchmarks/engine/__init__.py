"""Benchmarks of the mining engine, with no servers."""
