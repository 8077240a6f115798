"""The real components of one typical entry of an expression that holds no derivative."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Flag, auto
from functools import reduce

from quatgrad.derive.components.binders.arrays import (
    Inverses,
    Matrix,
    entry_atom,
    hermitian_entry,
    identity_entry,
    inverse_of,
)
from quatgrad.derive.components.binders.laws import Laws
from quatgrad.derive.components.binders.moments import Moments
from quatgrad.derive.components.binders.sums import Sums
from quatgrad.derive.components.cells import Cell, Place, cells, places
from quatgrad.derive.components.elementary.special import Elementary
from quatgrad.derive.components.entries.scope import Scope, computed_nodes
from quatgrad.derive.components.exact.atoms import Atoms
from quatgrad.derive.components.exact.ratios import FIRST, Field, Index, Ratio
from quatgrad.derive.core import algebra, build
from quatgrad.derive.core.algebra import Algebra, Parts
from quatgrad.derive.core.expression import Expr, Sign, Visitor
from quatgrad.derive.core.limits import Budget, Undecidable


class Within(Flag):
    """Where in the claim a node stands, if that changes how it is computed."""

    NOTHING = 0
    BRANCH = auto()
    DERIVATIVE = auto()
    MEAN = auto()
    POLYNOMIAL_MEAN = auto()


_OPS_THAT_MIND = {
    Within.BRANCH: ("pow", "power", "inv", "jackson", "diff", "jacobian"),
    Within.DERIVATIVE: ("diff", "jacobian", "jackson", "series", "power", "whole_power"),
    Within.MEAN: ("E",),
    Within.POLYNOMIAL_MEAN: ("matmul",),
}
_NOT_POLYNOMIAL = (
    "function",
    "power",
    "whole_power",
    "series",
    "where",
    "inv",
    "largest",
    "smallest",
)


class PlainEntries(Visitor):
    """With `abbreviates`, a long error such as d - H(w) @ x becomes one atom per component.

    So does each sum in `held`, and each tanh if one is differentiated. That forgets relations,
    which may lose a proof but never makes one.
    """

    # Set to leave out each outermost E, and so to compare the sides outcome by outcome.
    by_outcome = False

    def __init__(
        self,
        scope: Scope,
        budget: Budget,
        *,
        abbreviates: bool = False,
        held: frozenset[Expr] = frozenset(),
    ) -> None:
        self.field = Field(budget)
        self.atoms = Atoms(self.field)
        self.functions = Elementary(self.atoms, scope.moved, has_branches=scope.has_branches)
        self.sums = Sums(self.functions)
        self.inverses = Inverses(self.functions, has_branches=scope.has_branches)
        laws = Laws(self.atoms, scope.independence, self.entry_in_branch)
        self.moments = Moments(self.functions, self.sums, laws)
        self._scope = scope
        self._abbreviates = abbreviates
        self._closes_tanh = abbreviates and scope.differentiates_tanh
        self._held = held
        self._within = Within.NOTHING
        self._entries: dict[tuple[Expr, Cell, Within], Parts] = {}
        self._matrices: dict[tuple[Expr, Within], Matrix] = {}

    @contextmanager
    def _as_within(self, within: Within) -> Iterator[None]:
        def move_to(place: Within) -> None:
            self._within = place
            self.functions.keeps_slopes = Within.DERIVATIVE in place

        before = self._within
        move_to(within)
        try:
            yield
        finally:
            move_to(before)

    def entry_in_branch(self, expr: Expr, cell: Cell) -> Parts:
        """Of a value that may be needed only in a branch, if the claim has any."""
        with self._as_within(Within.BRANCH if self._scope.has_branches else Within.NOTHING):
            return self.entry(expr, cell)

    def entry(self, expr: Expr, cell: Cell) -> Parts:
        parts = self._quotients(expr, cell)
        if self._within and Within.BRANCH in self._within:
            return tuple(map(self.functions.without_divisors, parts))
        return parts

    def _quotients(self, expr: Expr, cell: Cell) -> Parts:
        """As `entry`, with divisors below even in a branch, so that arithmetic can cancel them."""
        if expr.constant is not None:
            return (self.field.constant(expr.constant),)
        cell, within = cell.within(expr.shape), self._within
        for place in within:
            if expr.ops.isdisjoint(_OPS_THAT_MIND[place]):
                within ^= place
        if (expr, cell, within) not in self._entries:
            self.field.budget.spend(20)
            method, plain = self.handler(expr)
            parts = method(plain, cell) if plain is expr else self._quotients(plain, cell)
            parts = algebra.widen(parts, expr.algebra, self.field.zero)[: expr.algebra]
            if expr in self._held:
                parts = tuple(map(self.atoms.abbreviated, parts))
            elif self._abbreviates and expr.op == "add":
                parts = tuple(map(self._abbreviated_if_long, parts))
            self._entries[expr, cell, within] = parts
        return self._entries[expr, cell, within]

    def _abbreviated_if_long(self, value: Ratio) -> Ratio:
        is_long = value.top.degree == 1 and any(atom.kind == "sum" for atom in value.atoms)
        return self.atoms.abbreviated(value) if is_long and not value.free else value

    def _is_signed(self, expr: Expr) -> bool:
        return bool(expr.sign) and self._scope.trusts_signs

    def on_symbol(self, expr: Expr, cell: Cell) -> Parts:
        name = expr.name if expr.op == "symbol" else expr.op
        structure = expr.data.structure if expr.op == "symbol" else None
        if structure in ("Hermitian", "PositiveDefinite"):
            diagonal = Sign.POSITIVE if structure == "PositiveDefinite" else Sign.ANY
            return tuple(
                hermitian_entry(self.atoms, "element", expr, name, part, cell, diagonal)
                for part in range(expr.algebra)
            )
        sign = expr.sign if self._scope.trusts_signs else Sign.ANY
        sources = frozenset({expr} if expr.random_symbols else ())
        return tuple(
            entry_atom(self.atoms, "element", expr, name, part, cell, sign=sign, sources=sources)
            for part in range(expr.algebra)
        )

    on_previous = on_symbol

    def _is_first(self, place: Place) -> Ratio:
        if place.block:
            return self.field.zero
        return self.atoms.delta(place.at, (place.at[0], FIRST)) if place.at else self.field.one

    def on_impulse(self, expr: Expr, cell: Cell) -> Parts:
        return (self._is_first(cell.row),)

    def on_spike(self, expr: Expr, cell: Cell) -> Parts:
        raise Undecidable(f"a proof cannot use which entry of `{expr}` is the middle one")

    def on_window(self, expr: Expr, cell: Cell) -> Parts:
        (value,) = expr.args
        is_newest = self._is_first(cell.row if value.is_scalar else cell.column)
        newest = algebra.scale(self.entry(value, cell), is_newest)
        return algebra.add(
            newest, algebra.scale(self.on_symbol(expr, cell), self.field.one - is_newest)
        )

    def on_unit(self, expr: Expr, cell: Cell) -> Parts:
        return algebra.unit(expr.data, self.field.zero, self.field.one)

    def on_length(self, expr: Expr, cell: Cell) -> Parts:
        return (self.atoms.length(expr.name),)

    def on_pi(self, expr: Expr, cell: Cell) -> Parts:
        return (self.functions.pi(),)

    def on_ones(self, expr: Expr, cell: Cell) -> Parts:
        return (self.field.one,)

    def on_eye(self, expr: Expr, cell: Cell) -> Parts:
        return (identity_entry(self.atoms, cell),)

    def _total(self, terms: list[Parts]) -> Parts:
        width = max(map(len, terms))
        return tuple(self.field.total(t[n] for t in terms if n < len(t)) for n in range(width))

    def on_add(self, expr: Expr, cell: Cell) -> Parts:
        return self._total([self._quotients(term, cell) for term in expr.args])

    def on_mul(self, expr: Expr, cell: Cell) -> Parts:
        return reduce(algebra.multiply, [self._quotients(factor, cell) for factor in expr.args])

    def _inverse(self, expr: Expr, cell: Cell) -> Parts:
        # Inverting factor by factor keeps the denominators apart, and so small.
        expr = expr.unnamed
        if expr.op == "mul":
            return reduce(algebra.multiply, [self._inverse(f, cell) for f in reversed(expr.args)])
        if secant := self._over_cosh(expr, cell):
            return (secant,)
        if expr.op == "pow" and expr.data > 0:
            return reduce(algebra.multiply, [self._inverse(expr.args[0], cell)] * expr.data)
        parts = self._quotients(expr, cell)
        if Within.BRANCH in self._within and all(map(self.functions.is_zero, parts)):
            raise Undecidable("a branch of `where` divides by an expression that is always zero")
        return inverse_of(self.functions, parts)

    def _over_cosh(self, divisor: Expr, cell: Cell) -> Ratio | None:
        """1 / cosh(u)**2 as 1 - tanh(u)**2, where tanh is an atom."""
        if not (self._closes_tanh and divisor.op == "pow" and divisor.data == 2):
            return None
        base = divisor.args[0].unnamed
        if base.op != "function" or base.data != "cosh":
            return None
        tanh: Ratio = self.functions.closed_tanh(self.entry(base.args[0], cell))[0]
        return self.field.one - tanh * tanh

    def on_pow(self, expr: Expr, cell: Cell) -> Parts:
        base = (self._inverse if expr.data < 0 else self._quotients)(expr.args[0], cell)
        return reduce(algebra.multiply, [base] * abs(expr.data), (self.field.one,))

    def on_power(self, expr: Expr, cell: Cell) -> Parts:
        (base,), (exponent,) = (self.entry(arg, cell) for arg in expr.args)
        if self.functions.known_sign(-exponent) is Sign.POSITIVE:
            return (self.functions.power(base, -exponent).inverse(),)
        return (self.functions.raised(base, exponent),)

    def on_whole_power(self, expr: Expr, cell: Cell) -> Parts:
        written, count = expr.args[0].unnamed, expr.args[1]
        if written.op == "mul" and expr.algebra is Algebra.COMPLEX:
            return self.entry(build.mul(*(build.power(f, count) for f in written.args)), cell)
        if written.op == "series" and written.data == "exp":
            return self.entry(build.series(build.mul(count, *written.args), "exp"), cell)
        base, (exponent,) = (self.entry(arg, cell) for arg in expr.args)
        if not any(part.top for part in base[2:]):
            return self.functions.whole_power(base[:2], exponent)
        if Within.DERIVATIVE in self._within:
            raise Undecidable("a quaternion to the power of a length is not differentiated")
        # Along its own axis a quaternion is a complex number.
        square = algebra.squared_modulus(base[1:])
        along = self.functions.whole_power((base[0], self.functions.sqrt(square)), exponent)
        real, imaginary = algebra.widen(along, 2, self.field.zero)
        share = imaginary * self.functions.power(square, -self.field.half)
        return (real, *algebra.scale(base[1:], share))

    def _summed(self, parts: Parts, indices: tuple[Index, ...]) -> Parts:
        return tuple(self.sums.over_all(part, indices) for part in parts)

    def on_matmul(self, expr: Expr, cell: Cell) -> Parts:
        left, right = expr.args
        terms = []
        for inner in places(left.shape.columns, cell.indices):
            term = algebra.multiply(
                self.entry(left, Cell(cell.row, inner)), self.entry(right, Cell(inner, cell.column))
            )
            terms.append(self._summed(term, Cell(inner).indices))
        parts = self._total(terms)
        if Within.POLYNOMIAL_MEAN in self._within and expr.is_scalar:
            return tuple(self.atoms.abbreviated(p) if p.sources else p for p in parts)
        return parts

    def _over_cells(self, array: Expr, of_entry: Callable[[Parts], Parts]) -> Parts:
        return self._total(
            [self._summed(of_entry(self.entry(array, c)), c.indices) for c in cells(array.shape)]
        )

    def on_sum(self, expr: Expr, cell: Cell) -> Parts:
        return self._over_cells(expr.args[0], lambda parts: parts)

    def on_abs2(self, expr: Expr, cell: Cell) -> Parts:
        return self._over_cells(expr.args[0], lambda parts: (algebra.squared_modulus(parts),))

    def on_trace(self, expr: Expr, cell: Cell) -> Parts:
        (matrix,) = expr.args
        diagonal = [Cell(place, place) for place in places(matrix.shape.rows)]
        return self._total([self._summed(self.entry(matrix, c), c.indices[:1]) for c in diagonal])

    def on_diag(self, expr: Expr, cell: Cell) -> Parts:
        return algebra.scale(self.entry(expr.args[0], cell), identity_entry(self.atoms, cell))

    def on_diagonal(self, expr: Expr, cell: Cell) -> Parts:
        return self.entry(expr.args[0], Cell(cell.row, cell.row))

    def on_inv(self, expr: Expr, cell: Cell) -> Parts:
        if (expr, self._within) not in self._matrices:
            matrix = self.inverses.matrix(expr.shape, lambda at: self.entry(expr.args[0], at))
            self._matrices[expr, self._within] = matrix
        return self.inverses.entry(self._matrices[expr, self._within], cell)

    def on_largest(self, expr: Expr, cell: Cell) -> Parts:
        (array,), sign = expr.args, 1 if expr.op == "largest" else -1
        extremes = (
            self.sums.extreme(expr.op, self.entry(array, at)[0], at.indices).times(sign)
            for at in cells(array.shape)
        )
        return (reduce(self.functions.maximum, extremes).times(sign),)

    on_smallest = on_largest

    def on_where(self, expr: Expr, cell: Cell) -> Parts:
        (left,), (right,) = (self.entry(side, cell) for side in expr.args[:2])
        holds = self.functions.holds(left - right, expr.data)
        terms: list[Parts] = [(self.field.zero,)]
        for branch, share in zip(expr.args[2:], (holds, self.field.one - holds), strict=True):
            is_needed = branch in expr.args[:2]
            with self._as_within(self._within if is_needed else self._within | Within.BRANCH):
                if share.top:
                    terms.append(algebra.scale(self.entry(branch, cell), share))
        return tuple(map(self.functions.reduced, self._total(terms)))

    def on_E(self, expr: Expr, cell: Cell) -> Parts:
        (value,) = expr.args
        if self.by_outcome and Within.MEAN not in self._within:
            with self._as_within(self._within | Within.MEAN):
                return self.entry(value, cell)
        is_polynomial = not any(
            (node.op in _NOT_POLYNOMIAL or node.op == "pow" and node.data < 0)
            and node.random_symbols
            for node in computed_nodes([value])
        )
        within = self._within & ~Within.POLYNOMIAL_MEAN
        with self._as_within(within | Within.POLYNOMIAL_MEAN if is_polynomial else within):
            parts = self.entry(value, cell)
        return tuple(map(self.moments.of, parts))

    def on_conj(self, expr: Expr, cell: Cell) -> Parts:
        return algebra.conjugate(self._quotients(expr.args[0], cell))

    def on_T(self, expr: Expr, cell: Cell) -> Parts:
        return self._quotients(expr.args[0], cell.transposed)

    def on_part(self, expr: Expr, cell: Cell) -> Parts:
        return self._quotients(expr.args[0], cell)[expr.data : expr.data + 1]

    def on_element(self, expr: Expr, cell: Cell) -> Parts:
        return self._quotients(expr.args[0], Cell(Place(expr.data[0]), Place(expr.data[-1])))

    def on_block(self, expr: Expr, cell: Cell) -> Parts:
        return self._quotients(expr.args[0], Cell(Place(expr.data, cell.row.at)))

    def on_stack(self, expr: Expr, cell: Cell) -> Parts:
        blocks = [(piece, n) for piece in expr.args for n in range(len(piece.shape.rows) or 1)]
        piece, block = blocks[cell.row.block]
        return self._quotients(piece, Cell(Place(block, cell.row.at)))

    def _modulus(self, expr: Expr, cell: Cell) -> Ratio:
        expr, parts = expr.unnamed, self.entry(expr, cell)
        if self._is_signed(expr):
            return self.functions.reduced(parts[0])
        if not any(part.top for part in parts[1:]):
            return self.functions.abs(parts[0])
        if expr.op == "mul":
            return self.field.product(self._modulus(factor, cell) for factor in expr.args)
        return self.functions.sqrt(algebra.squared_modulus(parts))

    def _direction(self, expr: Expr, cell: Cell) -> Parts:
        expr, parts = expr.unnamed, self.entry(expr, cell)
        if not any(part.top for part in parts[1:]):
            is_positive = self._is_signed(expr) and expr.sign is Sign.POSITIVE
            return (self.field.one if is_positive else self.functions.sign(parts[0]),)
        if expr.op == "mul":
            return reduce(algebra.multiply, [self._direction(f, cell) for f in expr.args])
        return algebra.scale(
            parts, self.functions.power(algebra.squared_modulus(parts), -self.field.half)
        )

    def on_function(self, expr: Expr, cell: Cell) -> Parts:
        (argument,) = expr.args
        parts = self.entry(argument, cell)
        match expr.data:
            case "abs":
                return (self._modulus(argument, cell),)
            case "sign":
                return self._direction(argument, cell)
            case "angle":
                return (self.functions.angle(*algebra.widen(parts, 2, self.field.zero)),)
            case "tanh" if self._closes_tanh:
                return self.functions.closed_tanh(parts)
        return (self.functions.of_real(expr.data, parts[0]),)

    def on_series(self, expr: Expr, cell: Cell) -> Parts:
        assert expr.meaning is not None
        has_slopes = expr.algebra is Algebra.COMPLEX or not self._scope.differentiates_twice
        if expr.data == "tanh" and self._closes_tanh and has_slopes:
            return self.functions.closed_tanh(self.entry(expr.args[0], cell))
        # The meaning has a kink on the real axis, where the series itself has a derivative.
        is_kinked = expr.algebra is Algebra.QUATERNION and Within.DERIVATIVE in self._within
        if is_kinked and not self._scope.is_continuous:
            raise Undecidable(
                f"the derivative of a quaternion {expr.data} is not taken case by case"
            )
        return self._quotients(expr.meaning, cell)
