"""Expectations, as weighted sums over outcomes and exact means of normal variables."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from fractions import Fraction

from quatgrad.derive.core import limits
from quatgrad.derive.core.expression import MEMORY, Expr, walk
from quatgrad.derive.numeric import elementary, numbers
from quatgrad.derive.numeric.evaluation.operations import Operations
from quatgrad.derive.numeric.evaluation.points import Joint, Point
from quatgrad.derive.numeric.evaluation.values import each_number, weighted_sum
from quatgrad.derive.numeric.matrices import Value
from quatgrad.derive.numeric.numbers import Number, Undefined
from quatgrad.derive.numeric.reals.normals import Normal, UnknownSign, Variable


def _with_shifted(value: Value, shifts: Mapping[int, Number]) -> Value:
    return each_number(lambda x: x.shifted(shifts) if isinstance(x, Normal) else x, value)


class Means(Operations, ABC):
    def __init__(self, point: Point, budget: limits.Budget | None = None) -> None:
        super().__init__(point, budget)
        self._holds_series = False
        self._outcomes: dict[Joint, list[tuple[Number, Means]]] = {}

    @abstractmethod
    def _with(self, values: dict[Expr, Value]) -> "Means":
        """An evaluator with other values for some symbols, which leaves the rest to this one."""

    def on_E(self, expr: Expr) -> Value:
        (integrand,) = expr.args
        if self._holds_series:
            raise Undefined("0/0 does not cancel through E")
        if not integrand.ops.isdisjoint(MEMORY) and any(
            node.op in MEMORY and node.random_symbols for node in walk(integrand)
        ):
            raise limits.Undecidable("the past of a random symbol has no stated distribution")
        varying = set(integrand.random_symbols) if "E" in integrand.ops else integrand.symbols
        joints = [j for j in self.point.distribution.joints if not varying.isdisjoint(j.symbols)]
        known = {symbol for joint in joints for symbol in joint.symbols}
        if any(symbol.is_random and symbol not in known for symbol in varying):
            raise limits.Undecidable("a mean that lies in the past has no stated distribution")
        return self._mean(integrand, joints)

    def _mean(self, integrand: Expr, joints: list[Joint]) -> Value:
        if not joints:
            try:
                return self._normal_mean(integrand, self.point.distribution.variables)
            except UnknownSign as unknown:
                return self._folded_mean(integrand, unknown.form)
        joint, *rest = joints
        if joint not in self._outcomes:
            self._outcomes[joint] = [(p, self._with(values)) for p, values in joint.outcomes]
            for _, outcome in self._outcomes[joint]:
                outcome._is_outcome = True
        terms = [(p, outcome._mean(integrand, rest)) for p, outcome in self._outcomes[joint]]
        self._spend(4 * len(terms) * len(terms[0][1]), terms[0][1])
        return weighted_sum(terms)

    def _normal_mean(self, integrand: Expr, variables: Sequence[Variable]) -> Value:
        value = self.value(integrand)
        return each_number(lambda x: x.mean(variables) if isinstance(x, Normal) else x, value)

    def _folded_mean(self, integrand: Expr, form: Normal) -> Value:
        """The form becomes a coin times a magnitude, and what is independent of it is kept."""
        variables, slopes = self.point.distribution.variables, form.slopes()
        shares = {n: slope * variables[n].variance for n, slope in slopes.items()}
        variance = sum(slopes[n] * share for n, share in shares.items())
        magnitude = Normal.variable(len(variables), self._budget, is_folded=True)
        variables, halves = [*variables, elementary.magnitude_of_normal(variance)], []
        for coin in (1, -1):
            change = (coin * magnitude - form) * numbers.reciprocal(variance)
            shifts = {n: change * share for n, share in shares.items()}
            half = self._with(
                {s: _with_shifted(self.value(s), shifts) for s in integrand.random_symbols}
            )
            half._is_outcome = True
            halves.append((Fraction(1, 2), half._normal_mean(integrand, variables)))
        return weighted_sum(halves)
