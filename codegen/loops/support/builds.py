"""What a routine is compiled for: this processor, a precision, and the sizes that it may assume."""

import math
from typing import NamedTuple

import numpy as np
from llvmlite import binding
from numba import config

from quatgrad.codegen.loops.support.areas import Sizes

_FEATURES = config.CPU_FEATURES or (
    "" if config.CPU_NAME else binding.get_host_cpu_features().flatten()
)
HAS_AVX512 = "+avx512f" in _FEATURES
# Two registers of single precision. It is also the margin past each end of the delay line.
PADDING = 32
# The most registers of a regressor, rows of a matrix, and entries of a further length, such as the
# order of a projection, that are compiled in.
_MOST_REGISTERS, _MOST_ROWS, _LONGEST_FURTHER = 8, 64, 8
MOST_REPEATS = 128


class Build(NamedTuple):
    """If there are `runs`, a number is one for each run.

    It serves only regressors that fill so many `registers` and have this `length`, and only these
    further `lengths`. Each may be 0, for any. It may serve only `one_input`. A statement may
    be written `repeats` times.
    """

    real: str
    registers: int = 0
    length: int = 0
    lengths: tuple[int, ...] = ()
    one_input: bool = False
    repeats: int = MOST_REPEATS
    runs: int = 0


def lanes_of(real: str) -> int:
    return (64 if HAS_AVX512 else 32) // np.dtype(real).itemsize


def registers_of(length: int, real: str) -> int:
    return math.ceil(length / lanes_of(real))


def sized(build: Build, sizes: Sizes, has_rows: bool) -> Build:
    """If it `has_rows`, the routine passes over a matrix as tall as the regressor."""
    registers = registers_of(sizes.length, build.real)
    return build._replace(
        registers=registers if registers <= _MOST_REGISTERS else 0,
        length=sizes.length if has_rows and sizes.length <= _MOST_ROWS else 0,
        lengths=tuple(length if length <= _LONGEST_FURTHER else 0 for length in sizes.lengths),
        one_input=bool(sizes.inputs == 1),
    )
