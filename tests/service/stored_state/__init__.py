"""Small states as each format version wrote them. Every later version must open them all.

After raising the format version, add the new one's with `python -m tests.service.stored_state`.
"""

from base64 import b64decode, b64encode
from pathlib import Path

FOLDER = Path(__file__).parent
NAME = "stored"
MINING = {"min_support": 0.1, "min_confidence": 0.4, "window_baskets": 30}


def dump(client):
    """The keys as JSON data. Redis's own DUMP would tie the file to versions of Redis."""
    readers = {
        b"string": lambda key: b64encode(client.get(key)).decode(),
        b"list": lambda key: [line.decode() for line in client.lrange(key, 0, -1)],
        b"hash": lambda key: {name.decode(): value.decode() for name, value in client.hgetall(key).items()},
    }
    keys = sorted(key for key in client.scan_iter() if not key.endswith((b":model", b":instances")))
    return {key.decode(): readers[client.type(key)](key) for key in keys}


def load(client, keys):
    for key, value in keys.items():
        if isinstance(value, str):
            client.set(key, b64decode(value))
        elif isinstance(value, list):
            client.rpush(key, *value)
        else:
            client.hset(key, mapping=value)
