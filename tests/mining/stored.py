"""What an engine's checkpoint, a saved miner or an export holds."""

from zipfile import ZipFile

from stream_miner.mining.engine import Engine
from stream_miner.serialization.arrays import pack, unpack


def restored(engine, **overrides):
    parts = {name: unpack(pack(part.arrays())) for name, part in engine.checkpoint().items()}
    return Engine.restore(parts, engine.mining.model_copy(update=overrides), engine.wave)


def unpacked_bytes(path):
    """All of a ZIP file's content, with its arrays decompressed."""
    with ZipFile(path) as archive:
        members = [archive.read(name) for name in archive.namelist()]
    arrays = [array for member in members if member.startswith(b"SMAR") for array in unpack(member).values()]
    return b"".join([*members, *(array.tobytes() for array in arrays)])


class Checkpoints:
    """Keeps packed parts, and rewrites one only when its token changes, as the service does."""

    def __init__(self):
        self.tokens, self.packed = {}, {}

    def save(self, engine):
        """Returns the bytes written."""
        parts = engine.checkpoint()
        changed = {
            name: pack(part.arrays()) for name, part in parts.items() if self.tokens.get(name) != part.token
        }
        self.packed = {name: changed.get(name) or self.packed[name] for name in parts}
        self.tokens = {name: part.token for name, part in parts.items()}
        return sum(map(len, changed.values()))

    def restore(self, like):
        parts = {name: unpack(data) for name, data in self.packed.items()}
        return Engine.restore(parts, like.mining, like.wave)

    @property
    def size(self):
        return sum(map(len, self.packed.values()))

    @property
    def content(self):
        return b"".join(array.tobytes() for data in self.packed.values() for array in unpack(data).values())
