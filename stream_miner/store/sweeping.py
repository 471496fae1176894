"""Garbage collection: deletes the blobs that a crash or a lost reply left unreferenced in Redis."""

from collections.abc import Set

from stream_miner.store.store import Store


class Sweeper:
    """For the lease's holder, between its checkpoints."""

    def __init__(self, store: Store, token: str) -> None:
        self._store, self._token = store, token
        self._suspects: set[str] = set()

    def sweep(self, spared: Set[str]) -> None:
        """Delete the blobs that nothing named at the last sweep, and that nothing names now."""
        unnamed = self._unnamed(self._store.keys.blobs() - spared)
        if orphans := unnamed & self._suspects:
            # A frozen ingester may still be about to journal one of them, so its append must fail.
            gc_token = self._store.new_gc_token(self._token, refuse_appends=True)
            self._store.keys.discard(sorted(self._unnamed(orphans)), gc_token)
        self._suspects = unnamed - orphans

    def _unnamed(self, blobs: set[str]) -> set[str]:
        snapshot = self._store.snapshot()
        return blobs - set(snapshot.blobs) if snapshot else set()
