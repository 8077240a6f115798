"""Filters as users write them, each with a plain Numba loop of the same update.

A loop takes the input with taps - 1 zeros before it, keeps its oldest tap first, and gives y.
"""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.peers import compiled

MU = 1e-4
HEAD = "x: {0}[L]; w: {0}[L]; d: {0}; mu: Positive = 0.0001\n".format
REAL, COMPLEX, QUATERNION = (
    HEAD(a) + "e = d - H(w) @ x\n" for a in ("Real", "Complex", "Quaternion")
)


class Own(NamedTuple):
    text: str
    loop: Callable


OWN: dict[str, Own] = {}


def written_as(text):
    def register(loop):
        OWN[loop.__name__.replace("_", " ")] = Own(text, compiled(loop))

    return register
