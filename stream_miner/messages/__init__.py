"""Decodes the records of the input topics: native messages, and other systems' events."""
