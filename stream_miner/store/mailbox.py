"""Carries questions from any instance to the miner, and its replies back. Whatever is left over expires."""

from stream_miner.store.keyspace import Keyspace

_KEPT_MILLISECONDS = 10_000
_WAIT_SECONDS = 0.5

_PUSH = f"redis.call('RPUSH', KEYS[1], ARGV[1]) redis.call('PEXPIRE', KEYS[1], {_KEPT_MILLISECONDS})"


class Mailbox:
    """A list in Redis. Safe to share between threads."""

    def __init__(self, keys: Keyspace, name: str) -> None:
        self._client, self._key = keys.client, keys.tagged_prefix + name

    def put(self, message: bytes) -> None:
        self._client.eval(_PUSH, 1, self._key, message)

    def take(self) -> bytes | None:
        """Waits half a second for the oldest message."""
        found = self._client.blpop([self._key], _WAIT_SECONDS)
        return bytes(found[1]) if found else None

    def withdraw(self, message: bytes) -> bool:
        """False if it has been taken, or has expired."""
        return bool(self._client.lrem(self._key, 1, message))
