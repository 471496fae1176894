"""The mining core: arrays in, models out, with no I/O and no clock."""
