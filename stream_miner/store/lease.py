"""The right to mine, which one instance holds at a time."""

import os
import socket
import threading

from stream_miner.store import scripts
from stream_miner.store.keyspace import Keyspace, random_word


class Lease:
    """Each leader term has a new random token, which Redis checks at every write of the miner.

    So `token` may be out of date without harm, and no clock needs to be right.
    """

    def __init__(self, keys: Keyspace, seconds: float) -> None:
        self.token: str | None = None
        self.contested = False  # Whether this instance has tried for the lease yet.
        self._keys = keys
        self._milliseconds = round(seconds * 1000)
        self._next_token = _new_token()
        self._resigned = False
        self._lock = threading.RLock()

    def step(self) -> None:
        """Renew the lease, or take it if it is free."""
        with self._lock:
            if self._resigned:
                return
            if self.token and not self._keys.run(scripts.RENEW, self.token, self._milliseconds):
                self.token = None
            # The same token is tried until it is known to have won, as a reply may be lost.
            if not self.token and self._keys.run(scripts.ACQUIRE, self._next_token, self._milliseconds):
                self.token, self._next_token = self._next_token, _new_token()
            self.contested = True

    def release(self, token: str | None) -> None:
        """End that term, if it still lasts. If Redis cannot be told, the lease runs out by itself."""
        with self._lock:
            if token and token == self.token:
                self.token = None
                self._keys.run(scripts.RELEASE, token)

    def resign(self) -> None:
        """Release the lease, and never take it again."""
        with self._lock:
            self._resigned = True
            self.release(self.token)


def instance_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def _new_token() -> str:
    return f"{instance_name()} {random_word()}"
