"""Stream Miner beside the fastest frequent itemset miners. Run `python -m benchmarks --help`."""
