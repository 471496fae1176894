import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from stream_miner.serialization.arrays import DamagedError, NewerFormatError, pack, unpack

DTYPES = st.sampled_from(["?", "i1", "u1", "i2", "i4", "u4", "i8", "u8", "f4", "f8"])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=40)), st.booleans()
)
def test_any_array_comes_back_as_it_was(array, ascending):
    if ascending and array.ndim == 1:
        array = np.sort(array)
    back = unpack(pack({"a": array.T}))["a"]
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.T.shape, array.T.tobytes())
    assert back.flags.writeable
    assert back.flags.c_contiguous


def test_differences_survive_overflow():
    times = np.concatenate([[np.iinfo(np.int64).min], np.arange(5000) * 3, [np.iinfo(np.int64).max, -7]])
    assert np.array_equal(unpack(pack({"times": times}))["times"], times)


def test_history_over_a_million_products_costs_under_three_bytes_an_item():
    random = np.random.default_rng(0)
    starts = np.cumsum(random.integers(1, 20, 20_000))
    items = random.integers(0, 1_000_000, starts[-1], dtype=np.int32)
    times = 1_800_000_000_000 + np.arange(len(starts)) * 20 + random.integers(0, 50, len(starts))
    assert len(pack({"items": items, "starts": starts, "times": times})) < 3 * len(items)


def test_every_changed_or_missing_byte_is_noticed():
    data = pack({"a": np.arange(20), "b": np.ones(3, bool)})
    for at in range(len(data)):
        with pytest.raises((DamagedError, NewerFormatError)):
            unpack(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        with pytest.raises(DamagedError):
            unpack(data[:at])


def test_a_later_format_is_named():
    data = pack({})
    with pytest.raises(NewerFormatError, match="format 2"):
        unpack(data[:4] + b"\2" + data[5:])


def test_objects_are_never_stored():
    with pytest.raises(TypeError, match="'names'"):
        pack({"names": np.array(["a"], object)})
