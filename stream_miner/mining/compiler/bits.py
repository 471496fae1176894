"""Operations on bitmaps and rows, written as LLVM vectors so that each machine uses the widest it has."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from stream_miner.mining.compiler.kernels import Array, inner, instruction, kernel, load

LANES = 8
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANES)


@instruction
def popcount(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@instruction
def lowest_bit(context: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


def _call(builder: Any, name: str, result: Any, argument: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [argument])


def _common_vector(builder: Any, addresses: Any, index: Any) -> Any:
    pointers = (builder.inttoptr(at, _VECTOR.as_pointer()) for at in cgutils.unpack_tuple(builder, addresses))
    return reduce(builder.and_, [builder.load(builder.gep(at, [index]), align=8) for at in pointers])


@instruction
def _count_common(context: Any, addresses: Any, vectors: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        totals = cgutils.alloca_once_value(builder, _VECTOR([0] * LANES))
        with cgutils.for_range(builder, args[1]) as loop:
            common = _common_vector(builder, args[0], loop.index)
            counts = _call(builder, f"llvm.ctpop.v{LANES}i64", _VECTOR, common)
            builder.store(builder.add(builder.load(totals), counts), totals)
        return _call(builder, f"llvm.vector.reduce.add.v{LANES}i64", _WORD, builder.load(totals))

    return types.int64(addresses, types.intp), generate


@instruction
def _store_common(context: Any, addresses: Any, vectors: Any, target: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        start = builder.inttoptr(args[2], _VECTOR.as_pointer())
        with cgutils.for_range(builder, args[1]) as loop:
            common = _common_vector(builder, args[0], loop.index)
            builder.store(common, builder.gep(start, [loop.index]), align=8)

    return types.void(addresses, types.intp, types.intp), generate


@instruction
def _transpose_at(context: Any, address: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        square = ir.VectorType(_WORD, 64)
        pointer = builder.inttoptr(args[0], square.as_pointer())
        rows = builder.load(pointer, align=8)
        for step in 32, 16, 8, 4, 2, 1:  # swap the off-diagonal quarters of ever smaller squares
            low = sum(1 << bit for bit in range(64) if not bit & step)
            partners = ir.VectorType(ir.IntType(32), 64)([row ^ step for row in range(64)])
            others, steps = builder.shuffle_vector(rows, rows, partners), square([step] * 64)
            upper = ir.VectorType(ir.IntType(1), 64)([int(not row & step) for row in range(64)])
            moved = builder.select(upper, builder.shl(others, steps), builder.lshr(others, steps))
            stays = square([~low if row & step else low for row in range(64)])
            rows = builder.xor(moved, builder.and_(builder.xor(rows, moved), stays))
        builder.store(rows, pointer, align=8)

    return types.void(types.intp), generate


@instruction
def insert_sorted(context: Any, source: Any, value: Any, target: Any, length: Any) -> Any:
    """Copy so many ascending uint32 between addresses, with a value sorted in and the last one dropped.

    It moves four at a time, so it reads and writes up to three more, and reads one before.
    """

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        four = ir.VectorType(ir.IntType(32), 4)
        one = builder.insert_element(four([0] * 4), args[1], _WORD(0))
        values = builder.shuffle_vector(one, one, four([0] * 4))
        with cgutils.for_range_slice(builder, _WORD(0), builder.mul(args[3], _WORD(4)), _WORD(16)) as (at, _):
            places = builder.sub(args[0], _WORD(4)), args[0], args[2]
            *sources, result = (builder.inttoptr(builder.add(each, at), four.as_pointer()) for each in places)
            before, held = (builder.load(each, align=4) for each in sources)
            is_first = builder.icmp_signed("==", at, _WORD(0))
            before = builder.and_(before, builder.select(is_first, four([0, -1, -1, -1]), four([-1] * 4)))
            higher = builder.select(builder.icmp_unsigned(">", before, values), before, values)
            builder.store(
                builder.select(builder.icmp_unsigned("<", higher, held), higher, held), result, align=4
            )

    return types.void(types.intp, types.uint32, types.intp, types.intp), generate


@inner
def _address(matrix: Array, row: int) -> int:
    return int(np.intp(matrix.ctypes.data) + row * matrix.strides[0])


@inner
def transpose_bits(squares: Array, row: int) -> None:
    """Transpose the 64 words of a row, read as a square of bits."""
    _transpose_at(_address(squares, row))


@inner
def padded(words: int) -> int:
    """The length of a row that the operations below can read: one, two or four words, or whole vectors."""
    return words + (words == 3) if words <= 4 else (words + LANES - 1) // LANES * LANES


@kernel
def new_bitmaps(rows: int, words: int) -> Array:
    """An unfilled matrix whose vectors do not straddle lines of the cache."""
    flat = np.empty(rows * words + LANES, np.uint64)
    skipped = -(np.intp(flat.ctypes.data) >> 3) % LANES
    return flat[skipped : skipped + rows * words].reshape(rows, words)


@inner
def set_bit(bitmaps: Array, row: int, position: int) -> None:
    bitmaps[np.uint64(row), np.uint64(position >> 6)] |= np.uint64(1) << np.uint64(position & 63)


@inner
def _common_word(bitmaps: Array, left: int, right: int, word: int) -> Any:
    return bitmaps[np.uint64(left), word] & bitmaps[np.uint64(right), word]


@inner
def common_bits(bitmaps: Array, left: int, right: Any) -> int:
    if bitmaps.shape[1] >= LANES:
        return int(_count_common((_address(bitmaps, left), _address(bitmaps, right)), bitmaps.shape[1] >> 3))
    count = 0
    for word in range(4):  # a fixed number of rounds, which the compiler unrolls
        if word < bitmaps.shape[1]:
            count += popcount(_common_word(bitmaps, left, right, word))
    return count


@inner
def add_common_bits(bitmaps: Array, row: int, end: int, weight: int, counts: Array) -> None:
    """Add to the count of each row between `row` and `end` the bits that it shares with `row`, weighted."""
    if bitmaps.shape[1] == 1:
        address, word = _address(bitmaps, 0), bitmaps[np.uint64(row), 0]
        for other in range(np.uint64(row + 1), np.uint64(end)):
            counts[other] += popcount(word & load(address + 8 * np.intp(other), np.uint64)) * weight
    elif bitmaps.shape[1]:
        for other in range(np.uint64(row + 1), np.uint64(end)):
            counts[other] += common_bits(bitmaps, row, np.intp(other)) * weight


@inner
def common_to_four(bitmaps: Array, rows: tuple[int, int, int, int], first_word: int, end_word: int) -> int:
    """How many bits four rows share, within a range of whole vectors."""
    skipped = first_word * 8
    one, two = _address(bitmaps, rows[0]) + skipped, _address(bitmaps, rows[1]) + skipped
    three, four = _address(bitmaps, rows[2]) + skipped, _address(bitmaps, rows[3]) + skipped
    return int(_count_common((one, two, three, four), (end_word - first_word) >> 3))


@inner
def intersect_four(bitmaps: Array, rows: tuple[int, int, int, int], target: int) -> int:
    """For rows of whole vectors. Returns how many bits they share."""
    one, two = _address(bitmaps, rows[0]), _address(bitmaps, rows[1])
    three, four, result = _address(bitmaps, rows[2]), _address(bitmaps, rows[3]), _address(bitmaps, target)
    _store_common((one, two, three, four), bitmaps.shape[1] >> 3, result)
    return int(_count_common((result,), bitmaps.shape[1] >> 3))


@inner
def intersect(bitmaps: Array, left: int, right: int, target: int) -> None:
    if bitmaps.shape[1] < LANES:
        for word in range(4):
            if word < bitmaps.shape[1]:
                bitmaps[np.uint64(target), word] = _common_word(bitmaps, left, right, word)
    else:
        sources = _address(bitmaps, left), _address(bitmaps, right)
        _store_common(sources, bitmaps.shape[1] >> 3, _address(bitmaps, target))
