"""Counts of nodes and itemsets in baskets, for exact updates and estimates alike."""
