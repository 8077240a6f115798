"""Functions that take a whole vector at once, each within a few units in the last place."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from llvmlite import ir

from quatgrad.codegen.loops.support.staging import Emitted, either

# ln 2 in two pieces. The first has so few bits that its multiples are exact in either precision.
_LN2_HIGH = 0.693359375
_LN2_LOW = -2.1219444005469058e-4
# Past this, tanh is 1 to double precision. Below the other, a short fraction is as good.
_TANH_FLAT, _TANH_SMALL = 20.0, 0.45
_PI = Fraction("3.14159265358979323846264338327950288419716939937510")


def _limits(x: Emitted) -> Any:
    return np.finfo(np.float32 if x.is_single else np.float64)


def _polynomial(x: Emitted, coefficients: Sequence[float]) -> Emitted:
    """In pairs, as Estrin does it, so that few operations wait on one another."""
    terms: list[Any] = [x.like(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = [terms[n : n + 2] for n in range(0, len(terms), 2)]
        terms, x = [pair[0] + pair[1] * x if pair[1:] else pair[0] for pair in pairs], x * x
    return terms[0]  # type: ignore[no-any-return]


def _split_exponential(x: Emitted) -> tuple[Emitted, Emitted]:
    """The integer k and the small q for which exp(x) = 2**k (1 + q)."""
    rounder = 1.5 * 2.0 ** _limits(x).nmant
    shifted = x * (1 / math.log(2)) + rounder
    whole = shifted - rounder
    rest = x - whole * _LN2_HIGH - whole * _LN2_LOW
    series = [1 / math.factorial(n) for n in range(2, 8 if x.is_single else 14)]
    power = shifted.as_bits() - x.like(rounder).as_bits()
    return power, rest + rest * rest * _polynomial(rest, series)


def _two_to(power: Emitted, like: Emitted) -> Emitted:
    bits: Emitted = (power + (_limits(like).maxexp - 1)) << _limits(like).nmant
    return bits.from_bits(like)


def _exp(x: Emitted) -> Emitted:
    """The power of two comes in two halves, so that overflow and underflow are gradual."""
    far = 1.1 * math.log(2) * (_limits(x).maxexp + _limits(x).nmant)
    power, small = _split_exponential((x > far).choose(far, (x < -far).choose(-far, x)))
    half = power >> 1
    result: Emitted = (small + 1.0) * _two_to(half, x) * _two_to(power - half, x)
    return result


def _log(x: Emitted) -> Emitted:
    limits = _limits(x)
    is_tiny = x < float(limits.tiny)
    bits = is_tiny.choose(x * 2.0**limits.nmant, x).as_bits()
    power = (bits - x.like(math.sqrt(0.5)).as_bits()) >> limits.nmant
    near_one = (bits - (power << limits.nmant)).from_bits(x)
    whole = x.made(x.builder.sitofp(power.code, x.code.type))
    whole = is_tiny.choose(whole - float(limits.nmant), whole)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    series = [2 / (2 * n + 1) for n in range(5 if x.is_single else 11)]
    result = whole * _LN2_HIGH + (whole * _LN2_LOW + ratio * _polynomial(ratio * ratio, series))
    undefined = (x == 0.0).choose(x.like(-math.inf), (x < 0.0).choose(math.nan, x))
    chosen: Emitted = ((x > 0.0) & (x < math.inf)).choose(result, undefined)
    return chosen


def _tanh(x: Emitted) -> Emitted:
    size = x.instruction("fabs")

    def by_exponential() -> Emitted:
        power, small = _split_exponential(2.0 * (size > _TANH_FLAT).choose(_TANH_FLAT, size))
        scale = _two_to(power, x)
        growth = small * scale + (scale - 1.0)
        result: Emitted = growth / (growth + 2.0)
        return result.instruction("copysign", x)

    def by_lamberts_fraction() -> Emitted:
        above = _polynomial(x * x, (135135.0, 17325.0, 378.0, 1.0))
        result: Emitted = x * above / _polynomial(x * x, (135135.0, 62370.0, 3150.0, 28.0))
        return result

    if x.lanes:
        return by_exponential()
    return either(size < _TANH_SMALL, by_lamberts_fraction, by_exponential)


def _cosh(x: Emitted) -> Emitted:
    root = _exp(0.5 * x.instruction("fabs"))
    half: Emitted = 0.5 * root * root
    return half + 0.25 / half  # type: ignore[no-any-return]


def _atan(x: Emitted) -> Emitted:
    """From the nearest of 0, π/4 and π/2."""
    size, eighth = x.instruction("fabs"), math.tan(math.pi / 8)
    is_small, is_large = size < eighth, size > 1 / eighth
    above = is_small.choose(size, is_large.choose(-1.0, size - 1.0))
    rest = above / is_small.choose(1.0, is_large.choose(size, size + 1.0))
    nearest = is_small.choose(0.0, is_large.choose(x.like(math.pi / 2), math.pi / 4))
    series = [(-1) ** n / (2 * n + 1) for n in range(9 if x.is_single else 20)]
    result: Emitted = nearest + rest * _polynomial(rest * rest, series)
    return result.instruction("copysign", x)


def _turn_bits(x: Emitted) -> int:
    """The bits of the most half turns that `wave` takes away."""
    return 10 if x.is_single else 20


def is_many_turns(x: Emitted) -> Emitted:
    is_far: Emitted = x.instruction("fabs") > 2.0 ** _turn_bits(x)
    return is_far.any()


def wave(name: str, x: Emitted) -> Emitted:
    """The sine or cosine of an angle of few turns, by the sine of its distance from a zero."""
    first_zero, rounder = 0.5 if name == "cos" else 0.0, 1.5 * 2.0 ** _limits(x).nmant
    shifted = (x * (1 / math.pi) + first_zero) + rounder
    half_turns = shifted - rounder - first_zero
    # π is taken away in pieces. The first three have so few bits that their multiples are exact.
    rest, remaining, bits = x, _PI, _limits(x).nmant - _turn_bits(x)
    for unit in (Fraction(2) ** (2 - n * bits) for n in (1, 2, 3)):
        rest, remaining = rest - half_turns * float(remaining // unit * unit), remaining % unit
    rest = rest - half_turns * float(remaining)
    series = [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, 7 if x.is_single else 11)]
    sine = rest + rest * (rest * rest) * _polynomial(rest * rest, series)
    signed: Emitted = ((shifted.as_bits() & 1) == 1).choose(-sine, sine)
    return signed


def _raised(base: Emitted, exponent: Emitted) -> Emitted:
    """Of a base that is not negative. Its error grows with the logarithm of the result."""
    result: Emitted = (exponent == 0.0).choose(1.0, _exp(exponent * _log(base)))
    return result


def _sign(x: Emitted) -> Emitted:
    is_signed: Emitted = (x < 0.0) | (x > 0.0)
    return is_signed.choose(x.like(1.0).instruction("copysign", x), x)


def refined_root(x: Emitted, is_inverse: bool) -> Emitted:
    """From the 14 bits of AVX-512's estimate of its inverse, with no use of the divider."""
    every_lane = x.made(ir.IntType(x.lanes)(-1))
    name = f"llvm.x86.avx512.rsqrt14.{'ps' if x.is_single else 'pd'}.512"
    inverse = x.called(name, x, every_lane)
    root = x * inverse
    error = 1.0 - root * inverse
    series = 0.5 if x.is_single else 0.5 + error * (0.375 + 0.3125 * error)
    rough, at_an_end = (inverse, inverse) if is_inverse else (root, x)
    is_end: Emitted = (x == 0.0) | (x == math.inf)
    return is_end.choose(at_an_end, rough + rough * error * series)


# By the names of the notation. The first are for any value, and the rest for vectors.
ON_ANY: dict[str, Callable[..., Emitted]] = {
    "abs": lambda x: x.instruction("fabs"),
    "sqrt": lambda x: x.instruction("sqrt"),
    "round": lambda x: x.instruction("rint"),
    "sign": _sign,
    "tanh": _tanh,
}
ON_VECTORS: dict[str, Callable[..., Emitted]] = {
    "exp": _exp,
    "log": _log,
    "cosh": _cosh,
    "atan": _atan,
    "power": _raised,
}
