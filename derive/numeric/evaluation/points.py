"""Where an expression is evaluated: the lengths, the values, the past and the distribution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from quatgrad.derive.core.expression import Expr
from quatgrad.derive.core.shapes import Shape, axis_size
from quatgrad.derive.numeric.matrices import Value
from quatgrad.derive.numeric.numbers import Number
from quatgrad.derive.numeric.reals.normals import Variable


@dataclass(frozen=True, eq=False)
class Joint:
    """Random symbols that are independent of all others: each outcome's probability and values."""

    symbols: tuple[Expr, ...]
    outcomes: list[tuple[Number, dict[Expr, Value]]]


@dataclass(frozen=True)
class Distribution:
    """The values of an outcome may hold polynomials in the normal `variables`."""

    joints: Sequence[Joint] = ()
    variables: Sequence[Variable] = ()


@dataclass(frozen=True)
class Point:
    """`memory` holds what each `previous` and `window` remembers; zero where it is absent.

    With `flat_kinks`, a derivative at a kink is that of the value there, taken as a constant, and
    at a change of branch it is that of the branch taken.
    """

    lengths: Mapping[str, int]
    values: Mapping[Expr, Value]
    memory: Mapping[Expr, Value] = field(default_factory=dict)
    distribution: Distribution = Distribution()
    flat_kinks: bool = False

    def with_values(self, values: Mapping[Expr, Value]) -> "Point":
        return Point(self.lengths, values, self.memory, self.distribution, self.flat_kinks)

    def size(self, shape: Shape) -> tuple[int, int]:
        return axis_size(shape.rows, self.lengths), axis_size(shape.columns, self.lengths)

    def count(self, shape: Shape) -> int:
        rows, columns = self.size(shape)
        return rows * columns
