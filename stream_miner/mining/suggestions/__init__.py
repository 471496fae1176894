"""From rules to suggestions: their weights, an index, the search, tables, and evaluation."""
