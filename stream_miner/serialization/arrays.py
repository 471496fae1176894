"""Named arrays as bytes: versioned, checksummed and compressed.

The layout is a magic word, a format version, a CRC-32 of the rest, and a MessagePack list of columns.
A column's bytes are regrouped by significance before zstd sees them, so small numbers in wide types
cost only the bytes they use. Integers that lie close to their neighbours are stored as differences.
"""

import struct
import zlib
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from stream_miner.errors import RefusedError

FORMAT_VERSION = 1

_MAGIC = b"SMAR"
_HEADER = struct.Struct("<4sHI")
_SAMPLE = 1024


class DamagedError(RefusedError):
    """The bytes are not what `pack` wrote."""


class NewerFormatError(RefusedError):
    """A later version of Stream Miner wrote the data."""


class _Column(msgspec.Struct, array_like=True):
    name: str
    dtype: str
    shape: tuple[int, ...]
    differences: bool
    planes: memoryview


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Serialise arrays of booleans, integers or floats, of any shape."""
    body = msgspec.msgpack.encode([_pack_column(name, np.asarray(array)) for name, array in arrays.items()])
    return _HEADER.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(body)) + body


def unpack(data: bytes) -> dict[str, NDArray[Any]]:
    """The arrays that were packed, each writable. Raises DamagedError or NewerFormatError."""
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise DamagedError("it does not begin as Stream Miner's data does")
    _, version, checksum = _HEADER.unpack_from(data)
    if version > FORMAT_VERSION:
        raise NewerFormatError(f"it has format {version}, and this version reads up to {FORMAT_VERSION}")
    body = memoryview(data)[_HEADER.size :]
    if version != FORMAT_VERSION or zlib.crc32(body) != checksum:
        raise DamagedError("its checksum does not match")
    try:
        columns = msgspec.msgpack.decode(body, type=list[_Column])
        return {column.name: _unpack_column(column) for column in columns}
    except (ValueError, TypeError, zstandard.ZstdError) as error:
        raise DamagedError(f"it cannot be decoded: {error}") from None


def _pack_column(name: str, array: NDArray[Any]) -> _Column:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"array {name!r} has dtype {array.dtype}, which cannot be stored")
    values = np.ascontiguousarray(array).reshape(-1)
    differences = _gains_from_differences(values)
    if differences:
        steps = np.diff(values, prepend=values.dtype.type(0))
        # Zigzag coding moves the sign to the lowest bit, so a small step back is a small number too.
        values = (steps << 1) ^ (steps >> (8 * values.itemsize - 1))
    planes = np.ascontiguousarray(values.view(np.uint8).reshape(-1, values.itemsize).T).reshape(-1)
    return _Column(
        name, array.dtype.str, array.shape, differences, memoryview(zstandard.compress(planes.data, 1))
    )


def _unpack_column(column: _Column) -> NDArray[Any]:
    dtype = np.dtype(column.dtype)
    planes = np.frombuffer(zstandard.decompress(column.planes), np.uint8).reshape(dtype.itemsize, -1)
    interleaved = np.empty(planes.shape[::-1], np.uint8)
    for significance, plane in enumerate(planes):
        interleaved[:, significance] = plane
    values = interleaved.reshape(-1).view(dtype)
    if column.differences:
        halves = (values.view(column.dtype.replace("i", "u")) >> 1).view(dtype)
        values = np.cumsum(halves ^ -(values & 1), dtype=dtype)
    return values.reshape(column.shape)


def _gains_from_differences(values: NDArray[Any]) -> bool:
    if values.dtype.kind != "i" or len(values) < 2:
        return False
    middle = max(0, (len(values) - _SAMPLE) // 2)
    sample = values[middle : middle + _SAMPLE].astype(np.float64)
    return bool(4 * np.abs(np.diff(sample)).mean() < np.abs(sample - sample[0]).mean())
