"""Arithmetic on whole values, which means and derivatives share."""

import operator
from collections.abc import Callable
from fractions import Fraction
from itertools import zip_longest
from math import lcm

from quatgrad.derive.numeric import numbers
from quatgrad.derive.numeric.matrices import Value
from quatgrad.derive.numeric.numbers import Number
from quatgrad.derive.numeric.reals.duals import leafwise


def each_number(change: Callable[[Number], Number], value: Value) -> Value:
    return [tuple(leafwise(change, part) for part in parts) for parts in value]


def weighted_sum(terms: list[tuple[Number, Value]]) -> Value:
    """Over a common denominator, since integers are far quicker than fractions."""
    common = lcm(*(getattr(weight, "denominator", 1) for weight, _ in terms))
    weights = [numbers.plain(weight * common) for weight, _ in terms]

    def total(column: tuple[Number, ...]) -> Number:
        summed = sum(map(operator.mul, column, weights))
        return summed if common == 1 else numbers.plain(summed * Fraction(1, common))

    entries = zip(*(value for _, value in terms), strict=True)
    return [tuple(map(total, zip_longest(*parts, fillvalue=0))) for parts in entries]
