"""Generalized association rules, kept current."""
