"""Estimated models, by Wave."""
