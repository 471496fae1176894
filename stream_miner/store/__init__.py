"""A deployment's state in Redis: the journal, checkpoints and the miner's lease."""
