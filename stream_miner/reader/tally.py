"""The running checksum of a topic that is read into a dictionary."""

from stream_miner.publishing.marker import checksum, digest


class Tally:
    def __init__(self) -> None:
        self._digests: dict[bytes, int] = {}
        self._sum = 0

    def __len__(self) -> int:
        return len(self._digests)

    def put(self, key: bytes, value: bytes | None) -> None:
        self._sum -= self._digests.pop(key, 0)
        if value is not None:
            self._digests[key] = added = digest(value)
            self._sum += added

    def matches(self, keys: int, expected_checksum: int) -> bool:
        return len(self) == keys and checksum(self._sum) == expected_checksum
