"""Maximal itemsets, by ZigZag."""
