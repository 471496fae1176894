"""Nodes and their parents: the changes that edit them, and frozen views for counting and for models."""
