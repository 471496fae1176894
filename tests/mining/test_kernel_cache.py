"""A kept cache of compiled kernels never changes a result, and mining works without one."""

import importlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import stream_miner
from stream_miner.mining.compiler import cache

SOURCES = {
    "sample_constants": "STEP = 1\nOFFSETS = (10, 20)\nUNUSED = 0",
    "sample_steps": """
import sample_constants
from sample_constants import STEP
from stream_miner.mining.compiler.kernels import inner

@inner
def shifted(value):
    return value + STEP + sample_constants.OFFSETS[0]
""",
    "sample_kernel": """
from collections import namedtuple
from sample_steps import shifted
from stream_miner.mining.compiler.kernels import kernel

Ends = namedtuple("Ends", "low high")

@kernel
def read(values, ends):
    return shifted(values[ends.low])
""",
}


class Sample:
    """A kernel that calls a step in a second file, which takes constants from a third."""

    def __init__(self, folder):
        self.folder, self.kept = folder, folder / "cache" / "stream-miner-kernels"
        for name, source in SOURCES.items():
            (folder / f"{name}.py").write_text(source)

    def edit(self, name, old, new):
        assert old in SOURCES[name]
        (self.folder / f"{name}.py").write_text(SOURCES[name].replace(old, new))

    def run(self, low=0):
        """Import afresh. Returns the result, and whether the kernel came from the cache."""
        try:
            module = importlib.import_module("sample_kernel")
            return module.read(np.array([100, 200, 300])[:2], module.Ends(low, 1)), module.read.stats
        finally:
            for name in SOURCES:
                sys.modules.pop(name, None)

    def outcome(self):
        result, stats = self.run()
        return result, "loaded" if stats.cache_hits else "compiled"


@pytest.fixture
def sample(tmp_path, monkeypatch):
    numba.config.reload_config()  # it would undo the patch below if the environment had changed
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    sample = Sample(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return sample


@pytest.mark.parametrize(
    ("name", "old", "new", "outcome"),
    [
        ("sample_constants", "STEP = 1", "STEP = 2", (112, "compiled")),
        ("sample_constants", "10, 20", "20, 10", (121, "compiled")),
        ("sample_steps", "value + STEP", "value - STEP", (109, "compiled")),
        ("sample_constants", "UNUSED = 0", "UNUSED = 1", (111, "loaded")),
        ("sample_kernel", "@kernel", "# A comment.\n@kernel", (111, "loaded")),
    ],
)
def test_a_kernel_is_compiled_again_just_when_something_that_it_uses_changes(sample, name, old, new, outcome):
    assert sample.outcome() == (111, "compiled")
    sample.edit(name, old, new)
    assert sample.outcome() == outcome


def test_the_fields_of_a_named_tuple_are_part_of_the_key(sample):
    sample.run()
    sample.edit("sample_kernel", "low high", "high low")
    assert sample.outcome() == (211, "compiled")


def test_kernels_with_bounds_checks_are_kept_apart(sample, monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 0)
    assert sample.run(low=2)[0] == 311
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    with pytest.raises(IndexError):
        sample.run(low=2)


def test_a_damaged_file_is_replaced(sample):
    sample.run()
    (file,) = sample.kept.iterdir()
    file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    assert [sample.outcome(), sample.outcome()] == [(111, "compiled"), (111, "loaded")]


def test_the_files_used_longest_ago_make_room(sample, monkeypatch):
    sample.run()
    (first,) = sample.kept.iterdir()
    unused = shutil.copy(first, sample.kept / "unused")
    os.utime(first, (1, 1))
    os.utime(unused, (2, 2))
    sample.run()
    monkeypatch.setattr(cache, "MAX_BYTES", first.stat().st_size * 2.5)
    sample.edit("sample_constants", "STEP = 1", "STEP = 2")
    sample.run()
    assert (first.exists(), unused.exists(), len(list(sample.kept.iterdir()))) == (True, False, 2)


def python(script, folder, **environment):
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the family of another processor has another name")
def test_kernels_compiled_as_in_the_image_serve_only_processors_that_can_run_them(sample):
    script = """
import numpy as np, sample_kernel as k
print(k.read(np.array([100]), k.Ends(0, 1)), bool(k.read.stats.cache_hits))
"""
    paths = {"NUMBA_CACHE_DIR": str(sample.kept.parent), "PYTHONPATH": os.pathsep.join(sys.path)}
    image = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""}
    old = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2,-avx2"}
    outputs = [python(script, sample.folder, **paths, **each).stdout for each in (image, old)]
    assert outputs == ["111 False\n"] * 2
    assert sample.outcome() == (111, "loaded")


@pytest.fixture
def package_copy(tmp_path):
    source = Path(stream_miner.__file__).parent
    return shutil.copytree(source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pycache__"))


@pytest.mark.slow
def test_swapping_two_constants_of_the_package_over_a_kept_cache_changes_no_result(package_copy):
    script = """
import stream_miner
miner = stream_miner.Miner()
miner.add([{"id": "a", "items": ["p"]}, {"id": "b", "items": ["r"]}])
miner.add([{"id": "a", "items": ["q"], "append": True}, {"id": "b", "deleted": True}])
print(stream_miner.__path__[0], sorted(map(sorted, miner.update().itemsets)))
"""
    expected = f"{package_copy} [['p'], ['p', 'q'], ['q']]\n"
    assert python(script, package_copy.parent).stdout == expected
    with (package_copy / "mining" / "batch.py").open("a") as batch:
        batch.write("\nAPPEND, DELETE = DELETE, APPEND\n")
    assert python(script, package_copy.parent).stdout == expected


@pytest.mark.parametrize("configured", ["", "file/kernels"])
def test_kernels_run_with_no_writable_folder(package_copy, configured):
    folder = package_copy.parent
    for path in folder / "file", *(init.with_name("__pycache__") for init in folder.rglob("__init__.py")):
        path.touch()  # no folder can be made here, even by root
    script = """
import numpy as np
from stream_miner import Miner
from stream_miner.mining.itemsets import ItemsetTable
print(ItemsetTable.of(np.array([[1], [5]], np.int32), np.ones(2), 1).find(np.array([[5]])))
"""
    home = str(folder / "file")
    done = python(script, folder, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR=configured)
    assert done.stdout == "[1]\n"
    assert done.stderr.count("NUMBA_CACHE_DIR") == 1


def test_every_kernel_has_the_same_key_in_another_process_and_another_checkout(package_copy):
    script = """
import importlib, pkgutil, stream_miner.mining as mining
from stream_miner.mining.compiler.cache import KernelCache, fingerprint
for module in pkgutil.walk_packages(mining.__path__, "stream_miner.mining."):
    for name, value in vars(importlib.import_module(module.name)).items():
        if isinstance(getattr(value, "_cache", None), KernelCache):
            print(name, fingerprint(value))
"""
    here = python(script, Path(stream_miner.__file__).parents[1], PYTHONHASHSEED="1").stdout.splitlines()
    assert len(here) > 30
    assert python(script, package_copy.parent, PYTHONHASHSEED="2").stdout.splitlines() == here
