"""Has Numba compile a printed routine, and keep it on disk."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

from numba import cfunc, types
from numba.extending import intrinsic

from quatgrad.codegen.loops.support.builds import Build
from quatgrad.codegen.loops.support.frames import Frame, Printed
from quatgrad.generated.support.caching import compiled_with_cache


def _entry(sizes, memory, xs, ds, ys, es, extras, count):  # type: ignore[no-untyped-def]
    written(sizes, memory, xs, ds, ys, es, extras, count)  # type: ignore[name-defined] # noqa: F821


@cache
def compiled_routine(routine: Callable[[Frame], None], module: Printed, build: Build) -> Any:
    """As a C function with the arguments of `_entry`. Its `address` calls it."""
    numbers = types.CPointer(getattr(types, build.real))
    signature = types.void(types.CPointer(types.int64), *[numbers] * 6, types.int64)

    def lowering(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        routine(Frame(context, builder, arguments, build, module))

    @intrinsic
    def written(_, sizes, memory, xs, ds, ys, es, extras, count):  # type: ignore[no-untyped-def]
        return signature, lowering

    # Numba caches a function beside its file and under its name, so each build gets a name of its
    # own in the routine's file. The name is also the linker's, so no two files may share it.
    path = inspect.getfile(routine)
    unique = hashlib.sha256(path.encode(errors="replace")).hexdigest()[:16]
    name = "_".join([routine.__name__, *re.findall(r"\w+", str(tuple(build))), unique])
    line = routine.__code__.co_firstlineno  # Numba reads the source from there.
    code = _entry.__code__.replace(
        co_filename=path, co_firstlineno=line, co_name=name, co_qualname=name
    )
    entry = FunctionType(code, {"__name__": __name__, "written": written})
    return compiled_with_cache(partial(cfunc, signature, error_model="numpy"), entry)
