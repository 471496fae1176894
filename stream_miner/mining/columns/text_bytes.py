"""Hashes and compares texts a vector of 32 bytes at a time, so that a usual id takes no loop and no branch.

That reads past the end of a text, so each must be followed by PADDING bytes.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, copy_bytes, inner, instruction, kernel

PADDING = 32
TEXTS_AT_ONCE = 256

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# UTF-8 has no byte 0xFE, so no text cancels a key out and makes a product zero.
_KEYS = 0xA0FE1D6578BDFE2F, 0xE703FED1A0FE28DB, 0x8EBC6AFE9CFEC6E3, 0x58FE65CD7537FEC3
_FILLERS = np.triu(np.full((PADDING + 1, PADDING), 0xFF, np.uint8))  # row n covers all but n bytes
_WORD, _BYTES = ir.IntType(64), ir.VectorType(ir.IntType(8), PADDING)


def hashes(texts: Texts) -> Array:
    return _hashes(texts.values.ctypes.data, texts.starts)


def _vector_at(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, _BYTES.as_pointer()), align=1)


@instruction
def _sum_of_products(context: Any, address: Any, filler: Any) -> Any:
    """The NH hash of UMAC, of the bytes at an address, with those of a filler laid over them."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        four = ir.VectorType(_WORD, 4)
        words = builder.bitcast(builder.or_(*(_vector_at(builder, address) for address in args)), four)
        words = builder.xor(words, four(list(_KEYS)))
        sums = builder.mul(builder.and_(words, four([0xFFFFFFFF] * 4)), builder.lshr(words, four([32] * 4)))
        for partners in [2, 3, 0, 1], [1, 0, 3, 2]:
            others = builder.shuffle_vector(sums, sums, ir.VectorType(ir.IntType(32), 4)(partners))
            sums = builder.add(sums, others)
        return builder.extract_element(sums, _WORD(0))

    return types.uint64(types.intp, types.intp), generate


@instruction
def _differing_bytes(context: Any, left: Any, right: Any) -> Any:
    """A bit for each of the PADDING bytes at two addresses."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        differ = builder.icmp_unsigned("!=", *(_vector_at(builder, address) for address in args))
        return builder.zext(builder.bitcast(differ, ir.IntType(PADDING)), _WORD)

    return types.int64(types.intp, types.intp), generate


@inner
def _mixed(state: Any, address: int, length: int) -> Any:
    state += _sum_of_products(address, np.intp(_FILLERS.ctypes.data) + length * PADDING)
    return (state ^ state >> np.uint64(32)) * _MULTIPLIER


@inner
def text_hash(address: int, length: int) -> Any:
    """Its upper half is the better mixed."""
    state = np.uint64(0)
    while length > PADDING:
        state, address, length = _mixed(state, address, PADDING), address + PADDING, length - PADDING
    return _mixed(state, address, length)


@inner
def byte_difference(left: int, right: int, length: int) -> int:
    """Zero if so many bytes at the two addresses are the same, and otherwise positive."""
    difference = 0
    while length > PADDING:
        difference |= _differing_bytes(left, right)
        left, right, length = left + PADDING, right + PADDING, length - PADDING
    return int(difference | _differing_bytes(left, right) & (1 << length) - 1)


@kernel
def padded_block(data: int, offsets: Array, first: int, end: int) -> Pair:
    """The offsets of up to TEXTS_AT_ONCE texts, and a padded copy of their bytes."""
    own = offsets[first : min(first + TEXTS_AT_ONCE, end) + 1]
    copy = np.empty(own[-1] - own[0] + PADDING, np.uint8)
    copy_bytes(np.intp(copy.ctypes.data), data + own[0], len(copy) - PADDING)
    return own, copy


@inner
def origin(block: Pair) -> int:
    """The address from which a block's offsets count."""
    return int(np.intp(block[1].ctypes.data) - block[0][0])


@inner
def _hash_block(block: Pair, hashed: Array) -> None:
    offsets, data = block[0], origin(block)
    for row in range(len(offsets) - 1):
        state = text_hash(data + offsets[row], offsets[row + 1] - offsets[row])
        hashed[row] = state ^ state >> np.uint64(32)


@kernel
def _hashes(data: int, offsets: Array) -> Array:
    hashed = np.empty(len(offsets) - 1, np.uint64)
    for first in range(0, len(hashed), TEXTS_AT_ONCE):
        _hash_block(padded_block(data, offsets, first, len(hashed)), hashed[first:])
    return hashed
