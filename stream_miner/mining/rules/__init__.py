"""From counted itemsets to rules: deriving, pruning, measuring and recommending."""
