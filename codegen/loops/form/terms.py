"""The typed expressions of the loop form, and the arrays that they address.

    constant   `data` is the number
    variable   a `Variable`
    size       a `Size`, which the caller gives
    length     the name of a further length
    lanes      how many taps a pass takes at a time
    register   how many of them one register holds
    load       the `Plane` in `data` at an index; of kind LANES, that many numbers from there
    padded     a count, rounded up so that whole registers fit
    least      the lesser of two indices
    real       an index as a real number
    whole      the sum of the parts of a variable that take turns
    joined     real numbers side by side, to be stored at once
    spread     a real number in every lane
    compare    `data` is the relation
    below      a mask of the lanes whose own number is less than an index
    lane       a mask of the one lane whose own number is an index
    root       a square root that may be refined from an estimate
    select     by a test or a mask, one of two values
    branch     a select that is worth a jump
    live       (new, old, tap, extent): new in the lanes before the extent, and old in the rest

and add, sub, mul, div, mod, neg, power, angle and `function` (`data` names it).
"""

import operator
from dataclasses import dataclass
from enum import Enum, auto
from functools import reduce
from typing import Any, NamedTuple


class Kind(Enum):
    INDEX = auto()
    REAL = auto()
    LANES = auto()
    TEST = auto()
    MASK = auto()


class Size(Enum):
    TAPS = "taps"
    INPUTS = "inputs"
    OUTPUTS = "outputs"
    LENGTH = "length"  # taps times inputs
    ADVANCE = "advance"  # the entries by which the regressor moves in a sample
    CHUNK = "chunk"  # the most samples in a call
    COUNT = "count"  # the samples in this call
    PLANE = "plane"  # from one plane of the delay line to the next
    COPIES = "copies"  # how many shifted copies of the delay line there is room for


class Home(Enum):
    SIGNAL = "signal"  # given by the caller
    SETTINGS = "settings"
    KEPT = "kept"  # an output's state
    WORK = "work"  # an output's, until the routine returns
    SHARED = "shared"  # scratch space that the outputs take turns at


class Variable(NamedTuple):
    """Those of one label count from 1. A loop's own is number 0, and is used again."""

    label: str
    serial: int


@dataclass(frozen=True, eq=False)
class Term:
    op: str
    kind: Kind
    args: tuple["Term", ...] = ()
    data: Any = None

    @property
    def constant(self) -> float | None:
        return self.data if self.op == "constant" else None

    def __add__(self, other: "Operand") -> "Term":
        return arithmetic("add", self, other)

    def __radd__(self, other: "Operand") -> "Term":
        return arithmetic("add", other, self)

    def __sub__(self, other: "Operand") -> "Term":
        return arithmetic("sub", self, other)

    def __rsub__(self, other: "Operand") -> "Term":
        return arithmetic("sub", other, self)

    def __mul__(self, other: "Operand") -> "Term":
        return arithmetic("mul", self, other)

    def __rmul__(self, other: "Operand") -> "Term":
        return arithmetic("mul", other, self)

    def __truediv__(self, other: "Operand") -> "Term":
        """Indices are never negative here, and their quotient is rounded down."""
        return arithmetic("div", self, other)

    def __mod__(self, other: "Operand") -> "Term":
        return arithmetic("mod", self, other)

    def __neg__(self) -> "Term":
        if self.constant is not None:
            return term(-self.constant)
        return self.args[0] if self.op == "neg" else Term("neg", self.kind, (self,))


# A whole number stands for an index, and a float for a real number.
Operand = Term | int | float
LANES, REGISTER = Term("lanes", Kind.INDEX), Term("register", Kind.INDEX)
_FOLDED = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def term(operand: Operand) -> Term:
    if isinstance(operand, Term):
        return operand
    return Term("constant", Kind.REAL if isinstance(operand, float) else Kind.INDEX, data=operand)


def size(which: Size) -> Term:
    return Term("size", Kind.INDEX, data=which)


def _widest(*terms: Term) -> Kind:
    return Kind.LANES if any(t.kind is Kind.LANES for t in terms) else terms[0].kind


def arithmetic(op: str, first: Operand, second: Operand) -> Term:
    left, right = term(first), term(second)
    a, b = left.constant, right.constant
    if a is not None and b is not None and op in _FOLDED and left.kind is Kind.INDEX:
        return term(_FOLDED[op](a, b))
    if op == "mul" and 0 in (a, b) or op == "mod" and b == 1:
        return term(0 if left.kind is Kind.INDEX else 0.0)
    if b == 0 and op in ("add", "sub") or b == 1 and op in ("mul", "div"):
        return left
    if a == 0 and op in ("add", "sub") or a == 1 and op == "mul":
        return -right if op == "sub" else right
    if op in ("add", "sub") and (right.op == "neg" or b is not None and b < 0):
        return arithmetic("sub" if op == "add" else "add", left, -right)
    return Term(op, _widest(left, right), (left, right))


def as_kind(kind: Kind, operand: Operand) -> Term:
    given = term(operand)
    if kind is Kind.LANES and given.kind is Kind.REAL:
        return Term("spread", kind, (given,))
    return given


def call(op: str, *args: Term, name: str | None = None) -> Term:
    kind = _widest(*args)
    return Term(op, kind, tuple(as_kind(kind, arg) for arg in args), name)


def padded(count: Term) -> Term:
    return Term("padded", Kind.INDEX, (count,))


def compare(first: Operand, relation: str, second: Operand) -> Term:
    left, right = term(first), term(second)
    if left.constant is not None and right.constant is not None:
        return Term("constant", Kind.TEST, data=_RELATIONS[relation](left.constant, right.constant))
    sides = call("compare", left, right)
    return Term(
        "compare", Kind.MASK if sides.kind is Kind.LANES else Kind.TEST, sides.args, relation
    )


def select(test: Term, then: Operand, otherwise: Operand) -> Term:
    branches = term(then), term(otherwise)
    if test.constant is not None:
        return branches[0] if test.constant else branches[1]
    kind = Kind.LANES if test.kind is Kind.MASK else _widest(*branches)
    return Term("select", kind, (test, *(as_kind(kind, branch) for branch in branches)))


@dataclass(frozen=True, eq=False)
class Array:
    """`planes` blocks of numbers, each with these dimensions. The last one is contiguous."""

    label: str
    home: Home
    dimensions: tuple[Term, ...] = ()
    planes: int = 1

    @property
    def size(self) -> Term:
        return reduce(operator.mul, self.dimensions, term(1))

    def at(self, *indices: Operand, plane: int = 0, kind: Kind = Kind.REAL) -> Term:
        """One index alone counts through all the dimensions."""
        flat = term(indices[0] if indices else 0)
        for dimension, index in zip(self.dimensions[1:], indices[1:], strict=len(indices) > 1):
            flat = flat * dimension + index
        return Term("load", kind, (flat,), Plane(self, plane))


class Plane(NamedTuple):
    array: Array
    number: int
