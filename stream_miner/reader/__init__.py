"""Follows the published rules, and shows them one whole version at a time."""

from stream_miner.reader.client import RuleReader

__all__ = ["RuleReader"]
