"""A graph of real numbers. A value is one number, or one for each point of its named axes.

Leaves, with their `data`. A leaf's `indices` say where it is read, the contiguous axis last:

    number        a float
    size          the extent that it counts
    parameter     its keyword
    input         a `Moment` of a plane of the delay line; with two indices, the first is a delay
    desired       a `Moment` of a part of d
    memory        a `Slot` of one output's memory
    same          1 where its two indices are equal, and else 0
    tap           1 at the "first" or the "middle" tap, and else 0
    correlation   a `Lookup` in the table of sums over two regressors
    result        a `Result`, which is only written

Entry by entry: add, sub, mul, div, neg, power, angle, `function` (`data` names it) and `where`
(`data` is the relation between the first two of its four arguments).

`reduce` takes away the axis of its `Reduction`. If others are left, it is the argument of an
`array`, unless that axis is BOUND. The following have no axes of their own, and are read through
an `entry`:

    array      its argument at each point of the axes in `data`
    window     a `Window`, once its first argument has been pushed
    solution   of a `System`, whose blocks and right-hand sides are its arguments
    slid       the square in `data` moved down its diagonal, with a new first row and column

`running` is the sum of a window's terms; its `data` is a `Running`.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from quatgrad.derive.core.algebra import PART_NAMES
from quatgrad.derive.core.expression import walk
from quatgrad.derive.core.shapes import Shape

# The extent of the regressor. Any other extent is the name of a length.
LENGTH = "the regressor"
# A vector runs over COLUMN, a matrix over ROW and COLUMN, and a product of matrices over INNER too.
ROW, COLUMN, INNER = "i", "j", "k"
# The index of a sum that is formed inside a pass, at each of its points.
BOUND = "b"
# The delay line has a plane for each part of x and of the later signal. Derived planes follow.
FIRST_DERIVED = 8

_INVARIANT = frozenset({"number", "size", "parameter", "same", "tap"})
_RECURSIVE = frozenset({"memory", "window", "running", "slid"})
_CLOSED = frozenset({"array", "window", "solution", "slid"})
_DELAYS = {"reduce": 5, "div": 4, "function": 4, "power": 4, "angle": 4, "solution": 20}
_CHEAP_FUNCTIONS = ("abs", "sign", "round")
_LONGEST_SPELLING = 160


class Axis(NamedTuple):
    name: str
    extent: str


# The delay between the two regressors of a correlation.
LAG = Axis("lag", "")


class Moment(NamedTuple):
    """`time` counts samples after the current one."""

    time: int
    part: int


class Result(NamedTuple):
    name: str
    time: int = 0
    part: int = 0


class Slot(NamedTuple):
    """One real component of one block of a stored value, or scratch space if `key` is empty.

    `counts` are the value's blocks of rows, its blocks of columns and its parts.
    """

    name: str
    key: str = ""
    row: int = 0
    column: int = 0
    part: int = 0
    counts: tuple[int, int, int] = (1, 1, 1)
    is_hermitian: bool = False

    @property
    def plane(self) -> int:
        _, columns, parts = self.counts
        return (self.row * columns + self.column) * parts + self.part

    @property
    def label(self) -> str:
        rows, columns, parts = self.counts
        blocks = (str(n) for n, count in ((self.row, rows), (self.column, columns)) if count > 1)
        return self.name + "".join(blocks) + (f"_{PART_NAMES[self.part]}" if parts > 1 else "")

    @property
    def mirror(self) -> "Slot":
        return self._replace(row=self.column, column=self.row)

    @property
    def is_triangular(self) -> bool:
        """Whether it is a block on the diagonal of a Hermitian matrix."""
        return self.is_hermitian and self.row == self.column

    def __repr__(self) -> str:
        return f"{self.key or self.name}:{self.row}:{self.column}:{self.part}"


class Reduction(NamedTuple):
    """`kind` is "sum", "largest" or "smallest".

    A triangular sum over COLUMN stops after the diagonal, and one over ROW starts below it.
    """

    kind: str
    axis: Axis
    is_triangular: bool = False


class Window(NamedTuple):
    """`place` is the window's memory. Its first index counts the delay."""

    place: "Value"
    time: int


class Running(NamedTuple):
    """`term` is what is summed, in terms of the windows' memory."""

    term: "Value"
    time: int


class System(NamedTuple):
    """The right-hand sides have this shape. A definite system needs no pivots."""

    shape: Shape
    parts: int
    is_definite: bool


class Lookup(NamedTuple):
    kind: int
    time: int
    lag: int


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """Equal values are one object, so common subexpressions are shared.

    `lateness` ranks how long a value waits on the filter's recursion: 0 for an invariant one.
    `rank` orders values by lateness, and the same way in every process. A value `is_finite` if
    it is finite wherever its leaves are, and `is_late` if it needs a pass over the state.
    """

    op: str
    args: tuple["Value", ...]
    data: Any
    indices: tuple[Axis, ...]
    axes: frozenset[Axis]
    lateness: int
    is_finite: bool
    is_late: bool
    spelling: str

    @property
    def is_invariant(self) -> bool:
        return self.lateness == 0

    @property
    def is_costly(self) -> bool:
        return _is_costly(self.op, self.data)

    @property
    def is_root(self) -> bool:
        return self.op == "function" and self.data == "sqrt"

    @property
    def is_extreme(self) -> bool:
        """Whether it is the greater or the lesser of two values, which is one instruction."""
        return self.op == "where" and set(self.args[:2]) == set(self.args[2:])

    @property
    def is_guessable(self) -> bool:
        """Whether it guards the signals' level, or is the gain of an update that may be skipped.

        A processor guesses a jump, and so need not wait for the test.
        """
        if self.op != "where" or self.axes or self.is_extreme:
            return False
        return number(0) in self.args[2:] or not any(side.is_late for side in self.args[:2])

    @property
    def rank(self) -> tuple[int, str]:
        return self.lateness, self.spelling

    def __repr__(self) -> str:
        return self.spelling


Rule = Callable[[Value], Value | None]
_VALUES: WeakValueDictionary[Hashable, Value] = WeakValueDictionary()


def _is_costly(op: str, data: Any) -> bool:
    return op in ("div", "power", "angle") or op == "function" and data not in _CHEAP_FUNCTIONS


def value(op: str, *args: Value, data: Any = None, indices: tuple[Axis, ...] = ()) -> Value:
    if op == "mul" and args[1].rank < args[0].rank:
        args = args[::-1]
    if (known := _VALUES.get(key := (op, args, data, indices))) is not None:
        return known
    lateness = max((arg.lateness for arg in args), default=0 if op in _INVARIANT else 1)
    lateness = max(lateness, 1000) if op in _RECURSIVE else lateness
    lateness += _DELAYS.get(op, 1) if lateness else 0
    axes = frozenset(indices).union(*(arg.axes for arg in args if op not in _CLOSED))
    axes -= {data.axis} if op == "reduce" else set()
    is_finite = op != "solution" and not _is_costly(op, data) and all(a.is_finite for a in args)
    is_late = bool(indices or not data.key) if op == "memory" else any(a.is_late for a in args)
    at = "".join(axis.name for axis in indices)
    spelling = f"{op}{'' if data is None else data}{at}{list(args) or ''}"[:_LONGEST_SPELLING]
    made = Value(op, args, data, indices, axes, lateness, is_finite, is_late, spelling)
    return _VALUES.setdefault(key, made)


def number(amount: float) -> Value:
    return value("number", data=float(amount))


def with_args(node: Value, *args: Value) -> Value:
    return (
        node if args == node.args else value(node.op, *args, data=node.data, indices=node.indices)
    )


def at(leaf: Value, *indices: Axis) -> Value:
    return value(leaf.op, *leaf.args, data=leaf.data, indices=indices)


def mirrored(leaf: Value) -> Value:
    """An entry of a Hermitian matrix, read from the other side of the diagonal."""
    other = value("memory", data=leaf.data.mirror, indices=leaf.indices[::-1])
    return value("neg", other) if leaf.data.part else other


def rewritten(*roots: Value, rule: Rule) -> dict[Value, Value]:
    """Maps each value below the roots to its new form. The outermost match of `rule` wins."""
    replaced: dict[Value, Value] = {}

    def matches(current: Value) -> bool:
        if (replacement := rule(current)) is not None:
            replaced[current] = replacement
        return replacement is not None

    for current in walk(*roots, skip=matches):
        if current not in replaced:
            replaced[current] = with_args(current, *(replaced[arg] for arg in current.args))
    return replaced


def rebuilt(*roots: Value, rule: Rule) -> dict[Value, Value]:
    """As `rewritten`, but from the leaves up: `rule` sees each value with its new arguments."""
    replaced: dict[Value, Value] = {}
    for current in walk(*roots):
        new = with_args(current, *(replaced[arg] for arg in current.args))
        replaced[current] = rule(new) or new
    return replaced


def substitute(root: Value, rule: Rule) -> Value:
    return rewritten(root, rule=rule)[root]


def substitute_reads(body: Value, rule: Rule) -> Value:
    """Changes what a loop's body reads at its own indices, and nothing that is computed apart."""
    return substitute(body, lambda n: (rule(n) or n) if n.indices else None if n.axes else n)


def renaming(old: tuple[Axis, ...], new: tuple[Axis, ...]) -> dict[str, str]:
    return {first.name: second.name for first, second in zip(old, new, strict=True)}


def renamed(body: Value, names: Mapping[str, str]) -> Value:
    """A Hermitian matrix is read with its indices in order, so that equal sums are one value."""

    def rule(leaf: Value) -> Value:
        new = at(leaf, *(Axis(names.get(a.name, a.name), a.extent) for a in leaf.indices))
        if new.op == "same":
            return at(new, *sorted(new.indices)) if len(new.axes) > 1 else number(1)
        if new.op == "memory" and new.data.is_hermitian and new.indices[0] > new.indices[-1]:
            return mirrored(new)
        return new

    is_unchanged = all(names.get(axis.name, axis.name) == axis.name for axis in body.axes)
    return body if is_unchanged else substitute_reads(body, rule)


@lru_cache(maxsize=4096)
def operands(body: Value) -> tuple[Value, ...]:
    """What a loop's body takes in: what it reads at its indices, and the scalars it is given."""

    def is_operand(node: Value) -> bool:
        return bool(node.indices) or not node.axes

    return tuple(filter(is_operand, walk(body, skip=is_operand)))


def varying(body: Value) -> list[Value]:
    """The operands that change from sample to sample."""
    return [node for node in operands(body) if not node.is_invariant]


def reads(body: Value) -> list[Value]:
    return [node for node in operands(body) if node.indices]


def costly_vectors(*bodies: Value) -> list[Value]:
    """Those that loops with these bodies compute for each sample."""
    inside = walk(*bodies, skip=lambda node: bool(node.indices) or not node.axes)
    return [v for v in inside if v.is_costly and len(v.axes) == 1 and not v.is_invariant]


def stored_order(axes: frozenset[Axis]) -> tuple[Axis, ...]:
    """The regressor's axis is the long one, so it is the contiguous one."""
    return tuple(sorted(axes, key=lambda axis: (axis.extent == LENGTH, axis.name)))


def tabulated(body: Value) -> Value:
    """The same value, computed once at each point of its axes and then read from an array."""
    axes = stored_order(body.axes)
    names = dict(zip((axis.name for axis in reversed(axes)), (COLUMN, ROW), strict=False))
    own = tuple(Axis(names[axis.name], axis.extent) for axis in axes)
    return value("entry", value("array", renamed(body, names), data=own), indices=axes)


def is_signal(body: Value) -> bool:
    """Whether it is a function of the regressor, the same at every tap, and of nothing else."""
    found = [node for node in operands(body) if node.axes or not node.is_invariant]
    return bool(found) and all(node.op == "input" for node in found)


def delayed(body: Value, samples: int) -> Value:
    """The body on the regressor of so many samples ago."""

    def rule(leaf: Value) -> Value | None:
        if leaf.op != "input":
            return None
        moment = leaf.data._replace(time=leaf.data.time - samples)
        return value("input", data=moment, indices=leaf.indices)

    return substitute_reads(body, rule)
