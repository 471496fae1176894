"""Keeps compiled kernels on disk, each in a file named by a hash of everything that went into it.

Numba's own cache looks only at the kernel's source file, and so misses a change in an imported constant or
function. It also fails on import if it has no folder to write to.
"""

import os
import pickle
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress
from enum import EnumMeta
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import llvmlite
import numba
import numpy as np
from numba import config, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

MAX_BYTES = 128 << 20  # of all versions together; those used longest ago go first

_LIBRARIES = {*sys.stdlib_module_names, "llvmlite", "numba", "numpy"}  # their versions stand for their code
_SETTINGS = "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE"
_X86_64_V3 = {"+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe", "+xsave"}

Target = tuple[str, str, str]  # LLVM's triple, the processor's name and its features


class KernelCache(NullCache):  # type: ignore[misc]
    """Takes the place of a Numba dispatcher's cache. Files never change, so processes may share a folder."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for target in _targets(context):
            try:
                path = self._path(signature, target)
                payload = zlib.decompress(path.read_bytes())
            except (OSError, zlib.error):  # absent or damaged
                continue
            with suppress(OSError):
                os.utime(path)
            return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        try:
            path = self._path(signature, _targets(compiled.target_context)[0])
            _store(path, zlib.compress(dumps(compiled._reduce()), 1))
        except OSError as error:
            _warn_once(error.strerror)

    def _path(self, signature: Any, processor: Target) -> Path:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        target = versions, processor, [getattr(config, name) for name in _SETTINGS]
        key = fingerprint((repr(target), tuple(signature), self._dispatcher))
        return _folder() / f"{self._dispatcher.__name__}-{key}"


def _targets(context: Any) -> list[Target]:
    """This processor, then the family for which the container image is compiled, if it belongs to that."""
    own = triple, _, features = context.codegen().magic_tuple()
    if not triple.startswith("x86_64"):
        return [own, (triple, "generic", "")]
    in_family = set(features.split(",")) >= _X86_64_V3
    return [own, (triple, "x86-64-v3", "")] if in_family else [own]


@cache
def _warn_once(reason: str) -> None:
    advice = "Set NUMBA_CACHE_DIR to a writable folder, and later starts will be faster."
    warnings.warn(f"Compiled code cannot be cached ({reason}). {advice}", stacklevel=1)


def _folder() -> Path:
    if config.CACHE_DIR:
        return Path(config.CACHE_DIR, "stream-miner-kernels")
    with suppress(RuntimeError):
        if (folder := user_cache_path("stream-miner")).is_absolute():
            return folder / "kernels"
    raise OSError(0, "No home folder")


def _store(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(uuid4().hex)
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    with suppress(FileNotFoundError):  # another process is at work here, and will trim the folder itself
        files, total = {file: file.stat() for file in path.parent.iterdir()}, 0
        for file in sorted(files, key=lambda file: -files[file].st_mtime):
            total += files[file].st_size
            if total > MAX_BYTES:
                file.unlink()


def fingerprint(value: object) -> str:
    """A hash of a kernel's bytecode and of each function and constant that it reaches, in whatever file."""
    return sha256(repr(list(_describe(value, set()))).encode()).hexdigest()[:32]


def _describe(value: Any, seen: set[object]) -> Iterator[object]:
    if isinstance(value, tuple | list | types.BaseTuple):
        kind = getattr(
            value, "instance_class", type(value)
        )  # Numba's name for a named tuple omits its fields
        yield kind.__module__, kind.__name__, getattr(kind, "_fields", None), len(value)
        for part in value:
            yield from _describe(part, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames
        yield from _describe(value.co_consts, seen)
    elif isinstance(value, FunctionType | ModuleType) and _is_ours(value):
        yield getattr(value, "__module__", None), value.__name__
        if isinstance(value, FunctionType) and value not in seen:
            seen.add(value)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            used = _values_of(_names_in(value.__code__), value.__globals__, set())
            yield from _describe([value.__code__, value.__defaults__, cells, used], seen)
    elif hasattr(value, "__wrapped__"):  # a kernel, a step or an instruction
        yield sorted(getattr(value, "targetoptions", {}).items())
        yield from _describe(value.__wrapped__, seen)
    elif isinstance(value, FunctionType | ModuleType | type):
        members = repr(value.__members__) if isinstance(value, EnumMeta) else None
        yield getattr(value, "__module__", None), value.__name__, getattr(value, "_fields", members)
    elif isinstance(value, np.ndarray | np.generic):
        yield repr(value.dtype), value.shape, value.tobytes()
    else:
        yield sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)


def _is_ours(value: FunctionType | ModuleType) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return module.partition(".")[0] not in _LIBRARIES


def _names_in(code: CodeType) -> list[str]:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for inner in nested for name in _names_in(inner))]


def _values_of(names: list[str], namespace: dict[str, Any], opened: set[ModuleType]) -> list[Any]:
    """What the names stand for, as globals and as attributes of our modules."""
    values = [namespace[name] for name in names if name in namespace]
    for value in values[:]:
        if isinstance(value, ModuleType) and _is_ours(value) and value not in opened:
            values += _values_of(names, vars(value), opened | {value})
    return values
