"""Limits on input, set well above what shops and sites really send."""

MAX_ITEMS_PER_BASKET = 10_000
MAX_ID_BYTES = 1_024
MAX_DEPTH = 100
MAX_PARENTS = 100
MAX_ANCESTORS = 1_000
MAX_LABELS = 16
MAX_LABEL_VALUES = 2**16 - 1  # of one label among the live baskets; a code has two bytes, and 0 is no value
MAX_LIVE_BASKETS = 2**31 - 1  # counts have 32 bits
