"""Exact models: a first mining, IDTE2 and IDTE, and the choice among them."""
