"""Functions, powers and conditionals, which act entry by entry."""

from quatgrad.derive.core import limits
from quatgrad.derive.core.algebra import Algebra
from quatgrad.derive.core.build.arithmetic import (
    ONE,
    UNITS,
    abs2,
    add,
    div,
    im,
    integer_power,
    mul,
    number,
    part,
    projected,
    re,
    shorthand,
    widest,
)
from quatgrad.derive.core.build.rewriting import makes
from quatgrad.derive.core.expression import Expr, Sign, node
from quatgrad.derive.core.functions import FUNCTIONS, Domain
from quatgrad.derive.core.shapes import broadcast


def function(name: str, value: Expr) -> Expr:
    """Components outside the function's domain are dropped, so a caller must know them to be 0."""
    entry = FUNCTIONS[name]
    if entry.domain is Domain.COMPLEX:
        value = projected(value, Algebra.COMPLEX)
    elif entry.domain is not Domain.ANY:
        value = projected(value, Algebra.REAL)
    algebra = value.algebra if entry.keeps_algebra else Algebra.REAL
    sign = entry.sign(value.sign)
    return node("function", (value,), name, algebra=algebra, shape=value.shape, sign=sign)


@makes("function", takes_data=True)
def _function_of(value: Expr, name: str) -> Expr:
    return function(name, value)


@makes("series", takes_data=True)
def series(value: Expr, name: str) -> Expr:
    """exp or tanh in any algebra. A quaternion acts as a complex number along its own axis."""
    if value.is_real:
        return function(name, value)
    if value.algebra is Algebra.COMPLEX:
        turn, axis = part(value, 1), UNITS[1]
    else:
        turn, axis = function("abs", im(value)), function("sign", im(value))
    return shorthand("series", (value,), _SERIES[name](re(value), turn, axis), name)


def _exp_by_parts(real: Expr, turn: Expr, axis: Expr) -> Expr:
    phase = add(function("cos", turn), mul(function("sin", turn), axis))
    return mul(function("exp", real), phase)


def _tanh_by_parts(real: Expr, turn: Expr, axis: Expr) -> Expr:
    """Divided through by cosh, so that a large real part gives 1 and not infinity over infinity."""
    real, turn = mul(number(2), real), mul(number(2), turn)
    sine, cosine = (div(function(name, turn), function("cosh", real)) for name in ("sin", "cos"))
    return div(add(function("tanh", real), mul(sine, axis)), add(ONE, cosine))


_SERIES = {"exp": _exp_by_parts, "tanh": _tanh_by_parts}


@makes("norm")
def norm(value: Expr) -> Expr:
    return shorthand("norm", (value,), function("sqrt", abs2(value)))


def is_whole(value: Expr) -> bool:
    """Whether it is an integer at every length."""
    if value.constant is not None:
        return value.constant.denominator == 1
    if value.meaning is not None:
        return is_whole(value.meaning)
    if value.op in ("add", "mul") or value.op == "pow" and value.data >= 0:
        return all(map(is_whole, value.args))
    return value.op == "length"


def power(base: Expr, exponent: Expr) -> Expr:
    """With an exponent that may not be whole, a caller must know the base not to be negative."""
    if exponent.constant is not None and exponent.constant.denominator == 1:
        return integer_power(base, int(exponent.constant))
    if is_whole(exponent) and not base.sign:
        return whole_power(base, exponent)
    return real_power(projected(base, Algebra.REAL), projected(exponent, Algebra.REAL))


@makes("whole_power")
def whole_power(base: Expr, exponent: Expr) -> Expr:
    if exponent.constant is not None:
        return integer_power(base, int(exponent.constant))
    args = (base, exponent)
    return node("whole_power", args, algebra=base.algebra, shape=base.shape, sign=base.sign)


def real_power(base: Expr, exponent: Expr) -> Expr:
    """Defined where the base is positive, and where it is zero unless the exponent is negative."""
    if exponent.constant is not None and abs(exponent.constant) > limits.EXPONENT:
        raise limits.TooLarge(f"an exponent is larger than the limit of {limits.EXPONENT}")
    shape = broadcast("**", base.shape, exponent.shape)
    return node("power", (base, exponent), shape=shape, sign=max(base.sign, Sign.NONNEGATIVE))


@makes("power")
def _power_of(base: Expr, exponent: Expr) -> Expr:
    """A new base may be negative, which a power to a length allows."""
    is_any_sign = is_whole(exponent) and not base.sign
    return whole_power(base, exponent) if is_any_sign else real_power(base, exponent)


@makes("where", takes_data=True)
def where(left: Expr, right: Expr, then: Expr, otherwise: Expr, relation: str) -> Expr:
    args = (projected(left, Algebra.REAL), projected(right, Algebra.REAL), then, otherwise)
    return node(
        "where",
        args,
        relation,
        algebra=widest(then, otherwise),
        shape=broadcast("where", *(arg.shape for arg in args)),
        sign=min(then.sign, otherwise.sign),
    )


@makes("max")
def maximum(left: Expr, right: Expr) -> Expr:
    left, right = projected(left, Algebra.REAL), projected(right, Algebra.REAL)
    shape = broadcast("max", left.shape, right.shape)
    meaning = where(left, right, left, right, ">=")
    return node("max", (left, right), shape=shape, sign=max(left.sign, right.sign), meaning=meaning)


@makes("min")
def minimum(left: Expr, right: Expr) -> Expr:
    left, right = projected(left, Algebra.REAL), projected(right, Algebra.REAL)
    broadcast("min", left.shape, right.shape)
    return shorthand("min", (left, right), where(left, right, left, right, "<="))


@makes("clip")
def clip(value: Expr, low: Expr, high: Expr) -> Expr:
    """As in NumPy, `high` wins where the ends cross."""
    broadcast("clip", value.shape, low.shape, high.shape)
    return shorthand("clip", (value, low, high), minimum(maximum(value, low), high))
