"""How kernels are compiled and spread over threads, and the machine instructions they share."""

import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from stream_miner.mining.compiler.cache import KernelCache

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
Job = TypeVar("Job")
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS

# Set by work that must leave the pool to mining. Its jobs then run on its own thread, and this is called
# before each: it may raise, to stop the work.
before_each_job: ContextVar[Callable[[], None] | None] = ContextVar("before_each_job", default=None)


def _compile(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    dispatcher._cache = KernelCache(dispatcher)
    # Called from another kernel, it would otherwise be compiled again for each constant argument.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: template(tuple(map(types.unliteral, args)), named)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and run without the GIL."""
    return _compile(function, nogil=True)


def object_kernel(function: Function) -> Function:
    """A kernel that keeps the GIL, because it reads Python objects through the C API."""
    return _compile(function)


def inner(function: Function) -> Function:
    """A function that is inlined into kernels. It may not allocate, and so skips reference counting."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def once(compute: Callable[[], Result]) -> Callable[[], Result]:
    """Like `functools.cache`, but quick to set up, and it lets go of `compute` once that has run."""
    pending: list[Callable[[], Result]] = [compute]

    def result() -> Result:
        value = pending[0]()
        pending[0] = lambda: value
        return value

    return result


def owned(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Writable, contiguous arrays. A store may return read-only ones, for which kernels recompile."""
    return {name: np.require(array, requirements=("C", "W")) for name, array in arrays.items()}


@cache
def _pool(name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix=name)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool without its threads


def in_threads(
    function: Callable[[Job], Result], jobs: Sequence[Job], worthwhile: bool = True
) -> list[Result]:
    """Map over the jobs in order. Waking threads costs more than a small job, hence `worthwhile`."""
    if before_each_job.get():
        return [run_job(function, job) for job in jobs]
    if not (worthwhile and len(jobs) > 1 and THREADS > 1):
        return list(map(function, jobs))
    waiting, results = iter(list(enumerate(jobs))), {}

    def work() -> None:
        for index, job in waiting:
            results[index] = function(job)

    # This thread works too, so it never waits for a helper that has yet to wake.
    helpers = [_pool("kernel").submit(work) for _ in range(min(THREADS, len(jobs)) - 1)]
    try:
        work()
    finally:
        deque(waiting, maxlen=0)  # after a failure, the other jobs are not begun
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in range(len(jobs))]


def run_job(function: Callable[..., Result], *arguments: Any) -> Result:
    if check := before_each_job.get():
        check()
    return function(*arguments)


def in_background(compute: Callable[[], Result]) -> Callable[[], Result]:
    """Start on a thread that no mining holds up. Calling what is returned waits for the result."""
    return _pool("background").submit(compute).result if THREADS > 1 else compute


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels that is written in LLVM IR: what Numba calls an intrinsic."""
    return cast(Callable[..., Any], intrinsic(definition))


@instruction
def borrowed(context: Any, arrays: Any) -> Any:
    """A kernel's argument, an array or nested tuples of them, as views that count no references.

    Threads that pass shared arrays to other kernels would otherwise fight over the counters.
    """

    def strip(target: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            view = target.make_array(kind)(target, builder, value)
            view.meminfo, view.parent = view.meminfo.type(None), view.parent.type(None)
            return view._getvalue()
        if isinstance(kind, types.BaseTuple):
            parts = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
            return target.make_tuple(builder, kind, [strip(target, builder, *part) for part in parts])
        return value

    return arrays(arrays), lambda target, builder, _, args: strip(target, builder, arrays, args[0])


@instruction
def load(context: Any, address: Any, dtype: Any) -> Any:
    """The unsigned number of the given NumPy type at an address, aligned or not."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[0], ir.IntType(dtype.instance_type.bitwidth).as_pointer())
        return builder.zext(builder.load(pointer, align=1), ir.IntType(64))

    return types.uint64(types.intp, dtype), generate


@instruction
def copy_bytes(context: Any, target: Any, source: Any, length: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        pointers = (builder.inttoptr(address, ir.IntType(8).as_pointer()) for address in args[:2])
        cgutils.raw_memcpy(builder, *pointers, args[2], 1)

    return types.void(types.intp, types.intp, types.intp), generate


@instruction
def prefetch(context: Any, address: Any) -> Any:
    """Start loading an address into the cache. It need not be a valid one."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(args[0], pointer), number(0), number(3), number(1)])

    return types.void(types.intp), generate
