"""Column types: ragged arrays, and texts and their dictionaries in arrays."""
