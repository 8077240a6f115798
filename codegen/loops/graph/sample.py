"""Evaluates a kernel's expressions on symbols, for one sample."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce

from quatgrad.codegen.kernel import Kernel
from quatgrad.codegen.loops.graph import entrywise as functions
from quatgrad.codegen.loops.graph import grids
from quatgrad.codegen.loops.graph.entrywise import ONE
from quatgrad.codegen.loops.graph.factored import ZERO, Form, chosen
from quatgrad.codegen.loops.graph.grids import Block, Expansion, Grid, axes_of, entrywise
from quatgrad.codegen.loops.graph.values import (
    COLUMN,
    LENGTH,
    ROW,
    Axis,
    Moment,
    Slot,
    Value,
    Window,
    value,
)
from quatgrad.derive.core import algebra
from quatgrad.derive.core.algebra import Parts
from quatgrad.derive.core.expression import Expr, Sign, Visitor
from quatgrad.derive.core.shapes import SINGLE, Shape

TAPS = Axis(COLUMN, LENGTH)


def extents(kernel: Kernel, shape: Shape) -> Shape:
    regressor = kernel.derivation.length
    return Shape(*(tuple(LENGTH if b == regressor else b for b in side) for side in shape))


def is_pushed(window: Expr) -> bool:
    """Whether it is a window of a named length. A fixed one is so many separate blocks."""
    return window.op == "window" and window.data[0] != SINGLE


class Sample(Visitor):
    """`stored` holds the state that the sample starts from.

    With `uniform`, each per-tap parameter has one value for all taps. The regressor is read from
    the delay line's planes from `first_plane` on.
    """

    def __init__(
        self,
        kernel: Kernel,
        stored: Mapping[Expr, Grid],
        labels: dict[Value, str],
        *,
        time: int = 0,
        suffix: str = "",
        uniform: bool = False,
        expansion: Expansion = Expansion.NONE,
        first_plane: int = 0,
        pushes: dict[Value, Value] | None = None,
    ) -> None:
        self._kernel, self._stored, self._labels = kernel, stored, labels
        self._time, self._suffix, self._expansion = time, suffix, expansion
        # The latest push on each window's memory, which the next one must follow.
        self._pushes = {} if pushes is None else pushes
        self._known = {node: grid for node, grid in stored.items() if node.op != "window"}
        x, *desired = kernel.inputs
        parts = range(kernel.algebra)
        taps = (value("input", data=Moment(time, first_plane + n), indices=(TAPS,)) for n in parts)
        self._known[x] = Grid(Shape((LENGTH,)), {(0, 0): tuple(map(Form.of, taps))})
        for d in desired:
            leaves = (value("desired", data=Moment(time, part)) for part in parts)
            self._known[d] = Grid.scalar(tuple(map(Form.of, leaves)))
        for signal in kernel.inputs:
            self._name(signal.name, self._known[signal])
        for parameter in kernel.parameters:
            indices = (TAPS,) if parameter.per_tap and not uniform else ()
            leaf = Form.of(value("parameter", data=parameter.keyword, indices=indices))
            self._known[parameter.symbol] = Grid(self._shape(parameter.symbol), {(0, 0): (leaf,)})

    def of(self, expr: Expr) -> Grid:
        if expr not in self._known:
            if expr.constant is not None:
                return Grid.scalar((Form.of(expr.constant),))
            method, plain = self.handler(expr)
            grid: Grid = method(plain) if plain is expr else self.of(plain)
            width = 1 if expr.is_real else self._kernel.algebra
            self._known[expr] = grid.map(lambda parts: algebra.widen(parts, width, ZERO)[:width])
        return self._known[expr]

    def _shape(self, expr: Expr) -> Shape:
        return extents(self._kernel, expr.shape)

    def _name(self, name: str, grid: Grid) -> None:
        rows, columns = (len(side) or 1 for side in grid.shape)
        for block, parts in grid.blocks.items():
            for part, form in enumerate(parts):
                slot = Slot(name + self._suffix, "", *block, part, (rows, columns, len(parts)))
                self._labels.setdefault(form.value(), slot.label)

    def _multiply(self, left: Parts, right: Parts) -> Parts:
        return grids.multiply(left, right, self._expansion)

    def on_name(self, expr: Expr) -> Grid:
        grid = self.of(expr.args[0])
        grid = grid.each_form(Form.closed) if expr.is_scalar else grid
        self._name(expr.name, grid)
        return grid

    def on_unit(self, expr: Expr) -> Grid:
        return Grid.scalar(algebra.unit(expr.data, ZERO, ONE))

    def on_pi(self, _: Expr) -> Grid:
        return Grid.scalar((Form.of(Fraction(math.pi)),))

    def on_length(self, expr: Expr) -> Grid:
        (extent,) = extents(self._kernel, Shape((expr.name,))).rows
        return Grid.scalar((Form.of(value("size", data=extent)),))

    def on_ones(self, expr: Expr) -> Grid:
        return Grid.of(self._shape(expr), lambda _: (ONE,))

    def on_eye(self, expr: Expr) -> Grid:
        def block(index: Block) -> Parts:
            axes = axes_of(self._shape(expr), index)
            if index[0] != index[1]:
                return (ZERO,)
            return (Form.of(value("same", indices=axes)) if axes else ONE,)

        return Grid.of(self._shape(expr), block)

    def on_impulse(self, expr: Expr) -> Grid:
        return self._one_tap(expr, "first", 0)

    def on_spike(self, expr: Expr) -> Grid:
        rows = expr.shape.rows
        return self._one_tap(expr, "middle", len(rows) // 2 if rows[0] == SINGLE else 0)

    def _one_tap(self, expr: Expr, which: str, row: int) -> Grid:
        def block(index: Block) -> Parts:
            axes = axes_of(self._shape(expr), index)
            if index[0] != row:
                return (ZERO,)
            return (Form.of(value("tap", data=which, indices=axes)) if axes else ONE,)

        return Grid.of(self._shape(expr), block)

    def on_add(self, expr: Expr) -> Grid:
        operands = map(self.of, expr.args)
        return entrywise(lambda *terms: algebra.total(terms), self._shape(expr), *operands)

    def on_mul(self, expr: Expr) -> Grid:
        def product(*factors: Parts) -> Parts:
            # Real scalars go into the longest sum, where they join its coefficients for free.
            real = (parts for parts in factors if len(parts) == 1)
            first = sorted(real, key=lambda parts: (parts[0].is_lanes, -len(parts[0].terms)))
            return reduce(self._multiply, [*first, *(p for p in factors if len(p) > 1)])

        return entrywise(product, self._shape(expr), *map(self.of, expr.args))

    def on_pow(self, expr: Expr) -> Grid:
        base = expr.args[0].unnamed
        if base.op == "function" and base.data == "abs" and expr.data % 2 == 0:
            squares = self.of(base.args[0]).map(lambda parts: (algebra.squared_modulus(parts),))
            return squares.map(lambda square: functions.raised(square, expr.data // 2))
        return self.of(expr.args[0]).map(lambda base: functions.raised(base, expr.data))

    def on_power(self, expr: Expr) -> Grid:
        operands = map(self.of, expr.args)
        return entrywise(lambda a, b: (functions.power(a[0], b[0]),), self._shape(expr), *operands)

    def on_whole_power(self, expr: Expr) -> Grid:
        operands = map(self.of, expr.args)
        return entrywise(lambda a, b: functions.whole_power(a, b[0]), self._shape(expr), *operands)

    def on_function(self, expr: Expr) -> Grid:
        return self.of(expr.args[0]).map(lambda parts: functions.applied(expr.data, parts))

    def on_where(self, expr: Expr) -> Grid:
        def choice(left: Parts, right: Parts, *branches: Parts) -> Parts:
            pairs = zip(*(algebra.widen(b, expr.algebra, ZERO) for b in branches), strict=True)
            return tuple(chosen(expr.data, left[0], right[0], *pair) for pair in pairs)

        return entrywise(choice, self._shape(expr), *map(self.of, expr.args))

    def on_conj(self, expr: Expr) -> Grid:
        return self.of(expr.args[0]).map(algebra.conjugate)

    def on_involution(self, expr: Expr) -> Grid:
        """Of a real symbol it means that symbol, for which `handler` would find no rule."""
        assert expr.meaning is not None
        return self.of(expr.meaning)

    def on_part(self, expr: Expr) -> Grid:
        return self.of(expr.args[0]).map(lambda parts: parts[expr.data : expr.data + 1])

    def on_T(self, expr: Expr) -> Grid:
        return self.of(expr.args[0]).transposed()

    def on_matmul(self, expr: Expr) -> Grid:
        return self._times(expr.args[0], self.of(expr.args[1]))

    def _times(self, left: Expr, right: Grid) -> Grid:
        """An inverse is solved for, and a chain of matrices is applied to a column one by one."""
        plain = left.unnamed
        if plain.op == "inv":
            return self._solved(plain.args[0], right)
        is_chain = plain.op == "matmul" and all(plain.args[1].shape)
        if is_chain and right.shape.is_column:
            return self._times(plain.args[0], self._times(plain.args[1], right))
        return grids.matrix_product(self.of(left), right, self._expansion)

    def _solved(self, matrix: Expr, sides: Grid) -> Grid:
        parts = max(matrix.algebra, *map(len, sides.blocks.values()))
        return grids.solved(self.of(matrix), sides, parts, _is_semidefinite(matrix))

    def on_inv(self, expr: Expr) -> Grid:
        return self._solved(expr.args[0], self.on_eye(expr))

    def on_sum(self, expr: Expr) -> Grid:
        return Grid.scalar(self.of(expr.args[0]).total())

    def on_abs2(self, expr: Expr) -> Grid:
        squares = self.of(expr.args[0]).map(lambda parts: (algebra.squared_modulus(parts),))
        return Grid.scalar(squares.total())

    def on_largest(self, expr: Expr) -> Grid:
        return Grid.scalar((self.of(expr.args[0]).extreme(expr.op),))

    on_smallest = on_largest

    def on_element(self, expr: Expr) -> Grid:
        grid = self.of(expr.args[0])
        indices = iter(expr.data)
        row, column = (next(indices) if side else 0 for side in grid.shape)
        return Grid.scalar(grid[row, column])

    def on_block(self, expr: Expr) -> Grid:
        return Grid(self._shape(expr), {(0, 0): self.of(expr.args[0])[expr.data, 0]})

    def on_stack(self, expr: Expr) -> Grid:
        pieces = [parts for piece in expr.args for parts in self.of(piece).blocks.values()]
        return Grid.of(self._shape(expr), lambda block: pieces[block[0]])

    def on_window(self, expr: Expr) -> Grid:
        newest, past = self.of(expr.args[0]), self._stored[expr]

        def shifted(block: Block) -> Parts:
            row, column = block
            if not past.is_matrix:
                return past[row - 1, 0] if row else newest[0, 0]
            if column:
                return past[row, column - 1]
            return tuple(form.renamed({COLUMN: ROW}) for form in newest[row, 0])

        def pushed(block: Block) -> Parts:
            pairs = zip(newest[block[0], 0], past[block], strict=True)
            return tuple(Form.of(self._push(new.value(), old.value())) for new, old in pairs)

        return Grid.of(past.shape, pushed if is_pushed(expr) else shifted)

    def _push(self, newest: Value, place: Value) -> Value:
        earlier = [self._pushes[place]] if place in self._pushes else []
        self._pushes[place] = value("window", newest, *earlier, data=Window(place, self._time))
        return value("entry", self._pushes[place], indices=place.indices)


def _is_semidefinite(matrix: Expr) -> bool:
    """By its form alone. Elimination on such a matrix is stable with no pivots."""
    matrix = matrix.unnamed
    match matrix.op:
        case "eye":
            return True
        case "add":
            return all(map(_is_semidefinite, matrix.args))
        case "mul":
            others = [arg for arg in matrix.args if not arg.is_scalar or arg.sign is Sign.ANY]
            return len(others) == 1 and _is_semidefinite(others[0])
        case "matmul":
            left, right = (arg.unnamed for arg in matrix.args)
            return _is_adjoint(left, right) or _is_adjoint(right, left)
        case _:
            return False


def _is_adjoint(first: Expr, second: Expr) -> bool:
    is_turned = first.op == "H" or first.op == "T" and first.is_real
    return is_turned and first.args[0].unnamed is second
