"""Substitutions and derivatives, which evaluate their function at other points."""

import random
from functools import partial, reduce
from itertools import chain
from math import factorial, prod

from quatgrad.derive.core import algebra, limits
from quatgrad.derive.core.expression import Expr
from quatgrad.derive.numeric import elementary, matrices, numbers
from quatgrad.derive.numeric.evaluation.means import Means
from quatgrad.derive.numeric.evaluation.points import Point
from quatgrad.derive.numeric.evaluation.values import each_number, weighted_sum
from quatgrad.derive.numeric.matrices import Value
from quatgrad.derive.numeric.numbers import Number, Undefined, ZeroDivisor
from quatgrad.derive.numeric.reals import duals
from quatgrad.derive.numeric.reals.duals import Dual, bare
from quatgrad.derive.numeric.reals.laurent import STEP, Laurent, limit
from quatgrad.derive.numeric.reals.normals import Normal, NotPolynomial


def evaluate(expr: Expr, point: Point) -> Value:
    return Evaluator(point).value(expr)


class Evaluator(Means):
    """Raises `Undefined` where an expression has no value."""

    def __init__(self, point: Point, budget: limits.Budget | None = None) -> None:
        super().__init__(point, budget)
        self._level = 0
        self._perturbed: dict[Expr, Evaluator] = {}

    def _with(self, values: dict[Expr, Value]) -> "Evaluator":
        self._spend(30)
        child = Evaluator(self.point.with_values(values), self._budget)
        child._parent, child._level = self, self._level + 1
        child._holds_series = self._holds_series
        return child

    def at_first_outcome(self) -> "Evaluator":
        joints = self.point.distribution.joints
        return self._with({s: v for joint in joints for s, v in joint.outcomes[0][1].items()})

    def _replacement(self, variable: Expr, replacement: Expr) -> Value:
        entries = self.spread(replacement, variable.shape)
        return [algebra.widen(parts, variable.algebra, 0) for parts in entries]

    def on_subs(self, expr: Expr) -> Value:
        function, variable, replacement = expr.args
        there = self._with({variable: self._replacement(variable, replacement)})
        try:
            return there.value(function)
        except ZeroDivisor:
            if self._holds_series:
                raise
        # What cancels has one limit from every side: in a straight line, and also along a curve
        # that hugs the points at which the symbol equals its replacement.
        near = _Nearby(self, direction=1)
        hugging = near.stepped(near._replacement(variable, replacement), STEP * STEP * STEP)
        probes = _Nearby(there, direction=0), near._with({variable: hugging})
        first, second = (each_number(limit, probe.value(function)) for probe in probes)
        gaps = (a - b for a, b in zip(chain(*first), chain(*second), strict=True))
        if any(numbers.sure_sign(leaf) for gap in gaps for leaf in duals.leaves(gap)):
            raise Undefined("0/0, and no common factor cancels")
        return first

    def _partials(self, function: Expr, variable: Expr, part: int) -> Value:
        """The derivative in one real component of each entry of the variable."""
        if variable not in self._perturbed:
            seeded = [
                tuple(Dual(self._level, x, {(n, p): 1}, self._budget) for p, x in enumerate(parts))
                for n, parts in enumerate(self.value(variable))
            ]
            self._perturbed[variable] = self._with({variable: seeded})
        return [
            tuple(duals.slope_of(number, self._level, (n, part)) for number in parts)
            for n in range(self.point.count(variable.shape))
            for parts in self._perturbed[variable].value(function)
        ]

    def on_diff(self, expr: Expr) -> Value:
        (function, variable, rotor), wrt = expr.args, expr.data
        if wrt.part is not None:
            return self._partials(function, variable, wrt.part)
        result, (m,) = self._partials(function, variable, 0), self.value(rotor)
        for part in range(1, variable.algebra):
            axis = reduce(algebra.multiply, [m, algebra.unit(part, 0, 1), elementary.inverse(m)])
            axis = axis if wrt.conjugate else algebra.scale(axis, -1)
            slopes = self._partials(function, variable, part)
            self._spend(len(slopes), slopes, [axis])
            terms = [algebra.multiply(*((axis, s) if wrt.right else (s, axis))) for s in slopes]
            result = list(map(algebra.add, result, terms))
        return weighted_sum([(numbers.reciprocal(int(variable.algebra)), result)])

    def on_jacobian(self, expr: Expr) -> Value:
        return matrices.transposed(Evaluator.on_diff(self, expr), self.point.size(expr.shape)[0])

    def on_jackson(self, expr: Expr) -> Value:
        function, variable, q = expr.args
        here, result = self.value(variable), []
        for n, (base,) in enumerate(self.spread(q, variable.shape)):
            entry = 0 if variable.is_scalar else n
            result += self._quotient(function, variable, entry, (base - 1) * here[entry][0])
        return result

    def _moved(self, variable: Expr, entry: int, step: Number) -> "Evaluator":
        here = self.value(variable)
        return self._with({variable: [*here[:entry], (here[entry][0] + step,), *here[entry + 1 :]]})

    def _quotient(self, function: Expr, variable: Expr, entry: int, step: Number) -> Value:
        """The change in the function as one entry takes a step, over that step."""
        if isinstance(bare(step), Normal):
            return self._polynomial_quotient(function, variable, entry, step)
        if numbers.is_zero(step):
            # The limit. Its own derivatives need as many terms of Taylor's series as are taken.
            orders = range(1, duals.depth(step) + 2)
            weights = (prod([step] * (n - 1)) * numbers.reciprocal(factorial(n)) for n in orders)
            slopes = (self._repeated_slope(function, variable, entry, n) for n in orders)
            return weighted_sum(list(zip(weights, slopes, strict=True)))
        after, before = self._moved(variable, entry, step).value(function), self.value(function)
        self._spend(4 * len(after), after, [(step,)])
        return weighted_sum([(numbers.reciprocal(step), weighted_sum([(1, after), (-1, before)]))])

    def _repeated_slope(self, function: Expr, variable: Expr, entry: int, order: int) -> Value:
        if order == 0:
            return self.value(function)
        moved = self._moved(variable, entry, Dual(self._level, 0, {entry: 1}, self._budget))
        lower = moved._repeated_slope(function, variable, entry, order - 1)
        return [tuple(duals.slope_of(x, self._level, entry) for x in parts) for parts in lower]

    def _polynomial_quotient(
        self, function: Expr, variable: Expr, entry: int, step: Number
    ) -> Value:
        """A Gaussian step cannot divide, so it is cancelled from the function's own terms."""

        def cancelled(series: Number) -> Number:
            if not isinstance(series, Laurent):
                return 0
            if not series.is_exact or min(series.terms, default=0) < 0:
                raise NotPolynomial
            return sum(c * prod([step] * (n - 1)) for n, c in series.terms.items() if n)

        if self._holds_series or isinstance(step, Dual):
            raise NotPolynomial
        moved = self._moved(variable, entry, STEP)
        moved._holds_series = True
        return each_number(cancelled, moved.value(function))


class _Nearby(Evaluator):
    """A small step away from another evaluator's point, with every unknown moved."""

    def __init__(self, centre: Evaluator, direction: int) -> None:
        super().__init__(centre.point.with_values({}), centre._budget)
        self._centre = centre
        self._level = centre._level + 1
        self._holds_series = True
        self._direction = random.Random(direction)
        self._past: dict[Expr, Value] = {}

    def stepped(self, value: Value, step: Laurent = STEP) -> Value:
        draw = partial(self._direction.randint, 100, 999)
        return [tuple(part + draw() * step for part in parts) for parts in value]

    def on_symbol(self, expr: Expr) -> Value:
        return self.stepped(self._centre.value(expr))

    def on_previous(self, expr: Expr) -> Value:
        if expr not in self._past:
            self._past[expr] = self.stepped(super().on_previous(expr))
        return self._past[expr]
