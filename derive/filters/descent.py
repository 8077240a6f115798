"""Whether a filter's update is a true gradient step of its cost."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Literal

from quatgrad.derive.components.prover import proves_equal
from quatgrad.derive.core import build
from quatgrad.derive.core.expression import Expr, Sign, walk
from quatgrad.derive.core.limits import Undecidable
from quatgrad.derive.filters.derivation import Derivation
from quatgrad.derive.filters.textbook import textbook
from quatgrad.derive.numeric.search import Search
from quatgrad.derive.rules.route import shortest, worked_out
from quatgrad.errors import NotationError

Kind = Literal["gradient", "per-tap", "ascent", "parallel", "other", "undecided", "no cost"]

_MOST_GUESSES = 10
_SUMMARIES: dict[Kind, str] = {
    "gradient": "a true gradient step of J",
    "per-tap": "a gradient step of J with a positive gain for each tap",
    "ascent": "a step that climbs the cost J: it goes with the gradient, so its sign is wrong",
    "parallel": "parallel to the gradient of J, by a factor that is not proved positive",
    "other": "not a true gradient step of J",
    "undecided": "neither proved nor refuted to be a gradient step of J",
    "no cost": "not compared with a gradient, as the file has no real cost J",
}


@dataclass(frozen=True)
class Descent:
    """If there is a `gain`, it is proved that the increment of w is -gain * `gradient`.

    The `increment` is that of the filter without its guards, before any clipping to a range.

    "other" rests on an exact point at which the increment does not point along the negative
    gradient.
    """

    kind: Kind
    gradient: Expr | None = None
    gain: Expr | None = None
    increment: Expr | None = None

    @property
    def summary(self) -> str:
        """Completes the sentence "The update is ..."."""
        return _SUMMARIES[self.kind]


def descent(derivation: Derivation) -> Descent:
    derivation = textbook(derivation)
    cost, w = derivation.cost, derivation.w
    if cost is None or not proves_equal(cost, build.re(cost)):
        return Descent("no cost")
    gradient = build.diff(cost, w if w.is_real else build.conj(w))
    written = next(u.increment for u in derivation.document.updates if u.target is w)
    increment = written if w in derivation.ranges else derivation.updates[0].increment
    found = Descent("undecided", gradient, None, increment)
    with suppress(Undecidable, NotationError):
        for gain in _gains(written, worked_out(increment), gradient):
            if gain.is_real and proves_equal(increment, build.neg(build.mul(gain, gradient))):
                if kind := _direction(gain):
                    return Descent(kind, gradient, gain, increment)
                if gain.is_scalar and found.gain is None:
                    found = Descent("parallel", gradient, gain, increment)
    with suppress(Undecidable, NotationError):
        if found.gain is None and _departs(increment, gradient):
            return Descent("other", gradient, None, increment)
    return found


def _direction(gain: Expr) -> Kind | None:
    """State stays in its declared range, by proof or by clipping, so those ranges may be used."""
    if _sign(gain) is Sign.POSITIVE:
        return "gradient" if gain.is_scalar else "per-tap"
    return "ascent" if _sign(shortest(build.neg(gain))) is Sign.POSITIVE else None


def _gains(written: Expr, increment: Expr, gradient: Expr) -> Iterator[Expr]:
    """Guesses at the gain, which the caller proves."""
    slope = shortest(worked_out(gradient))
    # The written update with 1 for its gradient keeps the user's form of a normaliser.
    if gradient in walk(written):
        yield shortest(worked_out(build.neg(build.rewrite(written, {gradient: build.ONE}.get))))
    # Where the whole does not cancel, one term over the matching term of the gradient may.
    pairs = [(increment, slope), *product(_terms(increment), _terms(slope))][:_MOST_GUESSES]
    for step, part in dict.fromkeys(pairs):
        quotient = build.neg(build.div(step, part))
        for form in (quotient, build.spelt_out(quotient)):
            yield _without_ones(shortest(form))
    # A gradient that is typed out in another form cancels against nothing.
    steps = [f for f in _factors(written) if f.op == "symbol" and f.is_real and f.is_scalar]
    yield from (build.mul(build.number(2), *steps), build.mul(*steps))


def _terms(value: Expr) -> list[Expr]:
    """Those of a sum, or of a multiple of one."""
    if value.op == "add":
        return [term for arg in value.args for term in _terms(arg)]
    if value.op == "neg":
        return [build.neg(term) for term in _terms(value.args[0])]
    arrays = [n for n, factor in enumerate(value.args) if not factor.is_scalar]
    if value.op != "mul" or len(arrays) != 1:
        return [value]
    before, (array, *after) = value.args[: arrays[0]], value.args[arrays[0] :]
    return [build.mul(*before, term, *after) for term in _terms(array)]


def _without_ones(gain: Expr) -> Expr:
    """A gain that is the same for every tap, as a scalar."""
    if gain.op != "mul":
        return build.ONE if gain.op == "ones" else gain
    return build.mul(*(factor for factor in gain.args if factor.op != "ones"))


def _sign(value: Expr) -> Sign:
    """The sign that the types give, helped by the ranges of `Between` parameters."""
    if value.sign is Sign.POSITIVE:
        return value.sign
    if value.op in ("re", "part") and not value.data and value.args[0].op in ("matmul", "sum"):
        value = value.args[0]
    if value.op in ("matmul", "sum") and value.is_scalar:
        return max(value.sign, _sign_of_weighted_squares(value))
    if not value.is_real:
        return value.sign
    if value.op == "max":
        return max(map(_sign, value.args))
    if value.op in ("pow", "name"):
        return max(value.sign, _sign(value.args[0]))
    if value.op in ("mul", "neg"):
        signs = [(_sign(factor), _sign_if_affine(build.neg(factor))) for factor in _factors(value)]
        negatives = sum(not direct for direct, _ in signs)
        weakest = min(direct or opposite for direct, opposite in signs)
        return max(value.sign, Sign.ANY if negatives % 2 else weakest)
    if value.op == "add" and all(terms := list(map(_sign, value.args))):
        return max(terms)
    return _sign_if_affine(value)


def _sign_of_weighted_squares(total: Expr) -> Sign:
    """As of H(x) @ (g * x), which is not negative if g is not."""
    terms = build.mul(*(a if a.shape.is_column else build.transpose(a) for a in total.args))
    others = _factors(shortest(terms))
    for factor in others[:]:
        if factor in others and factor.op == "conj" and factor.args[0] in others:
            others.remove(factor)
            others.remove(factor.args[0])
    is_weighted = all(factor.is_real for factor in others) and _sign(build.mul(*others))
    is_ordered = sum(not factor.is_real for factor in _factors(shortest(terms))) <= 2
    return Sign.NONNEGATIVE if is_weighted and is_ordered else Sign.ANY


def _factors(value: Expr) -> list[Expr]:
    if value.op == "neg":
        return [build.number(-1), *_factors(value.args[0])]
    return [f for arg in value.args for f in _factors(arg)] if value.op == "mul" else [value]


def _sign_if_affine(value: Expr) -> Sign:
    """A straight line in one bounded symbol has the sign that it has at both ends."""
    symbol = next(iter(value.symbols), None)
    if symbol is None or len(value.symbols) > 1 or not symbol.data.bounds:
        return value.sign
    low, high = map(build.number, symbol.data.bounds)
    ends = [build.rewrite(value, {symbol: end}.get) for end in (low, high)]
    share = build.div(build.sub(symbol, low), build.sub(high, low))
    line = build.add(ends[0], build.mul(share, build.sub(ends[1], ends[0])))
    return min(end.sign for end in ends) if proves_equal(value, line) else value.sign


def _departs(increment: Expr, gradient: Expr) -> bool:
    """Cauchy-Schwarz is an equality, with a negative product, only for opposite directions."""
    spread = build.fill(increment, gradient.shape)
    inner = build.re(build.total(build.mul(build.conj(spread), gradient)))
    signed_square = build.mul(inner, build.function("abs", inner))
    bound = build.neg(build.mul(build.abs2(spread), build.abs2(gradient)))
    return Search(signed_square, bound).counterexample(longest=3, tries=20) is not None
