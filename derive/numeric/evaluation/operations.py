"""The operations that need only the values of their arguments."""

import operator
from collections.abc import Callable, Mapping
from functools import partial, reduce

from quatgrad.derive.core import algebra, build, limits
from quatgrad.derive.core.algebra import Parts
from quatgrad.derive.core.expression import Expr, Visitor
from quatgrad.derive.core.shapes import Shape, axis_size
from quatgrad.derive.numeric import elementary, matrices, numbers
from quatgrad.derive.numeric.evaluation.points import Point
from quatgrad.derive.numeric.matrices import Value
from quatgrad.derive.numeric.numbers import Kink, Number, Undefined
from quatgrad.derive.numeric.reals.duals import bare
from quatgrad.derive.numeric.reals.irrationals import PI

HOLDS: dict[str, Callable[[Number, Number], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_FUNCTION_COST = 150
_ENTRYWISE = frozenset(
    {"add", "mul", "pow", "power", "whole_power", "function", "series", "where", "conj", "part"}
)


class Operations(Visitor):
    """Keeps each value that it finds, and leaves to its parent what its own symbols do not move."""

    def __init__(self, point: Point, budget: limits.Budget | None = None) -> None:
        self.point = point
        self._budget = budget
        self._values: dict[Expr, Value] = dict(point.values)
        self._parent: Operations | None = None
        self._is_outcome = False

    def value(self, expr: Expr) -> Value:
        if expr not in self._values:
            if self._parent and (
                expr.symbols.isdisjoint(self.point.values) or self._is_outcome and expr.op == "E"
            ):
                return self._parent.value(expr)
            if expr.constant is not None:
                return [(numbers.plain(expr.constant),)]
            method, plain = self.handler(expr)
            entries = method(plain) if plain is expr else self.value(plain)
            width = expr.algebra
            if set(map(len, entries)) != {width}:
                entries = [algebra.widen(parts, width, 0)[:width] for parts in entries]
            self._values[expr] = entries
        return self._values[expr]

    def spread(self, expr: Expr, shape: Shape) -> Value:
        """The value, with a scalar repeated over the shape."""
        value = self.value(expr)
        return (
            value if expr.shape == shape or not expr.is_scalar else value * self.point.count(shape)
        )

    def _spend(self, operations: int, *operands: Value) -> None:
        """Counts operations on entries as wide and as heavy as those of the operands."""
        if self._budget:
            for value in operands:
                operations *= len(value[0])
            self._budget.spend(5 + operations * numbers.heaviest(operands))

    # Leaves

    def on_symbol(self, expr: Expr) -> Value:
        raise KeyError(f"the point gives no value for `{expr.name}`")

    def on_unit(self, expr: Expr) -> Value:
        return [algebra.unit(expr.data, 0, 1)]

    def on_pi(self, _: Expr) -> Value:
        return [(PI,)]

    def on_length(self, expr: Expr) -> Value:
        return [(self.point.lengths[expr.name],)]

    def on_ones(self, expr: Expr) -> Value:
        return [(1,)] * self.point.count(expr.shape)

    def on_eye(self, expr: Expr) -> Value:
        self._spend(self.point.count(expr.shape))
        return matrices.identity(self.point.size(expr.shape)[0])

    def on_impulse(self, expr: Expr) -> Value:
        return [(int(n == 0),) for n in range(self.point.count(expr.shape))]

    def on_spike(self, expr: Expr) -> Value:
        count = self.point.count(expr.shape)
        return [(int(n == count // 2),) for n in range(count)]

    # Entry by entry

    def _entrywise(self, expr: Expr, operation: Callable[[Parts, Parts], Parts]) -> Value:
        def combine(left: Value, right: Value) -> Value:
            self._spend(len(left), left, right)
            return list(map(operation, left, right))

        return reduce(combine, [self.spread(arg, expr.shape) for arg in expr.args])

    def _at_kinks(self, function: Callable[..., Parts], *arguments: Parts) -> Parts:
        try:
            return function(*arguments)
        except Kink:
            if not self.point.flat_kinks:
                raise
            return function(*(tuple(map(bare, parts)) for parts in arguments))

    def _compared(self, left: Parts, right: Parts) -> int:
        gap = left[0] - right[0]
        return numbers.sign(bare(gap) if self.point.flat_kinks else gap)

    def on_add(self, expr: Expr) -> Value:
        return self._entrywise(expr, algebra.add)

    def on_mul(self, expr: Expr) -> Value:
        return self._entrywise(expr, algebra.multiply)

    def _raised(self, base: Parts, exponent: int) -> Parts:
        if exponent == 0:
            return (1,)
        result = base = elementary.inverse(base) if exponent < 0 else base
        for bit in f"{abs(exponent):b}"[1:]:
            self._spend(2, [result], [base])
            result = algebra.multiply(result, result)
            if bit == "1":
                result = algebra.multiply(result, base)
        return result

    def on_pow(self, expr: Expr) -> Value:
        entries = self.value(expr.args[0])
        self._spend(2 * len(entries), entries)
        return [self._raised(parts, expr.data) for parts in entries]

    def on_whole_power(self, expr: Expr) -> Value:
        return self._entrywise(expr, lambda base, exponent: self._raised(base, int(exponent[0])))

    def on_power(self, expr: Expr) -> Value:
        if build.is_whole(expr.args[1]):
            return self.on_whole_power(expr)
        self._spend(_FUNCTION_COST * self.point.count(expr.shape))
        raised = partial(self._at_kinks, lambda a, b: (elementary.power(a[0], b[0]),))
        return self._entrywise(expr, raised)

    def _applied(self, table: Mapping[str, Callable[[Parts], Parts]], expr: Expr) -> Value:
        if expr.data not in table:
            raise limits.Unsupported(Operations, expr.data)
        entries = self.value(expr.args[0])
        is_cheap = expr.data in ("abs", "sign") and expr.args[0].is_real
        self._spend(len(entries) * (1 if is_cheap else _FUNCTION_COST))
        self._spend(len(entries) * (1 if is_cheap else 12), entries)
        return [self._at_kinks(table[expr.data], parts) for parts in entries]

    def on_function(self, expr: Expr) -> Value:
        return self._applied(elementary.FUNCTIONS, expr)

    def on_series(self, expr: Expr) -> Value:
        return self._applied(elementary.SERIES, expr)

    def on_where(self, expr: Expr) -> Value:
        left, right = (self.spread(side, expr.shape) for side in expr.args[:2])
        self._spend(2 * len(left), left, right)
        signs = list(map(self._compared, left, right))
        taken = [expr.args[2 if HOLDS[expr.data](sign, 0) else 3] for sign in signs]
        try:
            branches = {branch: self.spread(branch, expr.shape) for branch in dict.fromkeys(taken)}
            chosen = [branches[branch][n] for n, branch in enumerate(taken)]
        except Undefined:
            if len(taken) == 1:
                raise
            chosen = [_OneEntry(self, n).value(branch)[0] for n, branch in enumerate(taken)]
        return [
            parts if sign else tuple(elementary.blurred(part, a[0], b[0]) for part in parts)
            for parts, sign, a, b in zip(chosen, signs, left, right, strict=True)
        ]

    def on_conj(self, expr: Expr) -> Value:
        return list(map(algebra.conjugate, self.value(expr.args[0])))

    def on_part(self, expr: Expr) -> Value:
        return [parts[expr.data : expr.data + 1] or (0,) for parts in self.value(expr.args[0])]

    # Arrays

    def on_matmul(self, expr: Expr) -> Value:
        left, right = map(self.value, expr.args)
        (rows, inner), (_, columns) = (self.point.size(arg.shape) for arg in expr.args)
        self._spend(rows * inner * columns, left, right)
        return matrices.product(left, right, inner)

    def on_inv(self, expr: Expr) -> Value:
        entries, (size, _) = self.value(expr.args[0]), self.point.size(expr.shape)
        self._spend(size**3 * (3 + size), entries, entries)
        return matrices.inverse(entries, size)

    def on_T(self, expr: Expr) -> Value:
        _, columns = self.point.size(expr.args[0].shape)
        return matrices.transposed(self.value(expr.args[0]), columns)

    def on_sum(self, expr: Expr) -> Value:
        return [algebra.total(self.value(expr.args[0]))]

    def on_abs2(self, expr: Expr) -> Value:
        entries = self.value(expr.args[0])
        self._spend(len(entries), entries)
        return [(reduce(operator.add, map(algebra.squared_modulus, entries)),)]

    def _extreme(self, expr: Expr, direction: int) -> Value:
        entries, best = self.value(expr.args[0]), 0
        self._spend(3 * len(entries), entries)
        for n, (entry,) in enumerate(entries[1:], start=1):
            if numbers.sign(bare(entry - entries[best][0])) == direction:
                best = n
        # A tie with the best is a kink, and a tie between two others is not.
        others = entries[:best] + entries[best + 1 :]
        ties = [other[0] for other in others if self._compared(other, entries[best]) == 0]
        return [(elementary.blurred(entries[best][0], *ties),)]

    def on_largest(self, expr: Expr) -> Value:
        return self._extreme(expr, 1)

    def on_smallest(self, expr: Expr) -> Value:
        return self._extreme(expr, -1)

    def on_element(self, expr: Expr) -> Value:
        _, columns = self.point.size(expr.args[0].shape)
        row = expr.data[0] if len(expr.data) == 2 else 0
        return [self.value(expr.args[0])[row * columns + expr.data[-1]]]

    def on_block(self, expr: Expr) -> Value:
        before = expr.args[0].shape.rows[: expr.data]
        start = axis_size(before, self.point.lengths) if before else 0
        return self.value(expr.args[0])[start : start + self.point.count(expr.shape)]

    def on_stack(self, expr: Expr) -> Value:
        return [parts for piece in expr.args for parts in self.value(piece)]

    # The past

    def on_previous(self, expr: Expr) -> Value:
        return self.point.memory.get(expr) or [(0,) * expr.algebra] * self.point.count(expr.shape)

    def on_window(self, expr: Expr) -> Value:
        newest, older = self.value(expr.args[0]), self._older(expr)
        rows = matrices.rows_of(older, len(older) // len(newest))
        return [parts for new, row in zip(newest, rows, strict=True) for parts in (new, *row[:-1])]

    def _older(self, window: Expr) -> Value:
        return self._parent._older(window) if self._parent else self.on_previous(window)

    def remembered(self, expr: Expr) -> Value:
        """What a `previous` or `window` node holds for the next sample."""
        return self.value(expr if expr.op == "window" else expr.args[0])


class _OneEntry(Operations):
    """One entry of an array, which has a value even where another entry has none."""

    def __init__(self, whole: Operations, entry: int) -> None:
        super().__init__(whole.point.with_values({}), whole._budget)
        self._whole = whole
        self._entry = entry

    def value(self, expr: Expr) -> Value:
        if expr.is_scalar:
            return self._whole.value(expr)
        if self._whole.handler(expr)[1].op in _ENTRYWISE:
            return super().value(expr)
        return [self._whole.value(expr)[self._entry]]

    def spread(self, expr: Expr, shape: Shape) -> Value:
        return self.value(expr)
