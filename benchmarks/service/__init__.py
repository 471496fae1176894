"""Benchmarks of the service and the commands."""
