"""Questions to the history: counts, explanations, the model of a slice, and comparisons."""
