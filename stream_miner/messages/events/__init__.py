"""Reads a pipeline's own events as baskets and taxonomy changes, by the `[events]` settings."""
