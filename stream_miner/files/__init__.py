"""Reads users' files and data frames, and writes results to files."""
