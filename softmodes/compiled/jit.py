"""How this package calls Numba."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic

from softmodes.compiled import ON_COMPILE, cache_folder

# No `parallel`, since Dask owns the cores, and no `fastmath`, which would reorder sums and drop NaNs.
# Kernels get all their memory from the caller, so they need no reference counts.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


class _Announcer(event.Listener):
    """Names each of this package's functions that Python starts to compile, but not those that it calls."""

    #: Numba's lock lets only one thread compile at a time.
    _depth = 0

    def on_start(self, started: event.Event) -> None:
        self._depth += 1
        function = started.data["dispatcher"].py_func
        package, _, module = (function.__module__ or "").rpartition(".")
        if self._depth == 1 and package == __package__:
            ON_COMPILE.get()(f"{module}.{function.__name__}")

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1


event.register("numba:compile", _Announcer())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, and cache. Call it with one signature, or processes race for the cache."""
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder())
    try:
        return numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It has no Python wrapper, which saves compile time."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def entry(compiled: Any, *examples: Any) -> Callable[..., Any]:
    """A `kernel` without Numba's look at its arguments' types, which takes over 10 µs for a table.

    Nothing checks that later arguments have the types of `examples`, so they must.
    """
    return compiled.compile(tuple(map(numba.typeof, examples)))


@cache
def address(compiled: Any) -> int:
    """Where a `kernel` that has run lies in memory, for `call`."""
    (result,) = compiled.overloads.values()
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@intrinsic
def call(_: Any, where: Any, arguments: Any) -> Any:
    """Call the kernel at an `address`, which returns nothing, with a tuple of exactly its argument types.

    A function passed as an argument would defeat Numba's cache, or cost more to unbox than to run.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        kinds = tuple(arguments)
        nothing = numba.types.none
        pointer = builder.inttoptr(values[0], convention.get_function_type(nothing, kinds).as_pointer())
        given = [builder.extract_value(values[1], index) for index in range(len(kinds))]
        return convention.call_function(builder, pointer, nothing, kinds, given)[1]

    return numba.types.none(where, arguments), lower
