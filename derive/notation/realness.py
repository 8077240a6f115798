"""Constructors for what users write. Each proves that an argument is real where it must be.

A value such as H(x) @ R @ x is typed as complex, but counts as real if that can be proved.
"""

from functools import reduce

from quatgrad.derive.components.prover import proves_equal
from quatgrad.derive.core import build
from quatgrad.derive.core.algebra import Algebra
from quatgrad.derive.core.expression import Expr, walk
from quatgrad.derive.core.functions import FUNCTIONS, Domain
from quatgrad.derive.core.relations import INEQUALITIES, Chain
from quatgrad.derive.core.shapes import broadcast
from quatgrad.errors import NotationError


def _lies_in(value: Expr, algebra: Algebra) -> bool:
    return value.algebra <= algebra or proves_equal(value, build.projected(value, algebra))


def narrowed(value: Expr, algebra: Algebra, role: str) -> Expr:
    """The value typed in a smaller algebra, if its other components are provably zero."""
    if not _lies_in(value, algebra):
        raise NotationError(f"{role} must be {algebra.label}, but this is {value.algebra.label}")
    return build.projected(value, algebra)


def as_real(value: Expr, role: str) -> Expr:
    return narrowed(value, Algebra.REAL, role)


def function(name: str, value: Expr) -> Expr:
    match FUNCTIONS[name].domain:
        case Domain.SERIES if not _lies_in(value, Algebra.REAL):
            return build.series(value, name)
        case Domain.REAL:
            value = as_real(value, f"the argument of {name}")
        case Domain.COMPLEX:
            value = narrowed(value, Algebra.COMPLEX, f"the argument of {name}")
    return build.function(name, value)


def power(base: Expr, exponent: Expr) -> Expr:
    if build.is_whole(exponent):
        return build.power(base, exponent)
    if not (base.sign or proves_equal(base, build.function("abs", base))):
        raise NotationError(
            "an exponent that is not an integer needs a base that cannot be negative; "
            "use abs(...), abs2(...), sqrt(...) or a Positive symbol"
        )
    return build.real_power(as_real(base, "a base"), as_real(exponent, "an exponent"))


def maximum(*values: Expr) -> Expr:
    reals = [as_real(value, "the argument of max") for value in values]
    return reduce(build.maximum, reals) if len(reals) > 1 else build.largest(*reals)


def minimum(*values: Expr) -> Expr:
    reals = [as_real(value, "the argument of min") for value in values]
    return reduce(build.minimum, reals) if len(reals) > 1 else build.smallest(*reals)


def clip(*values: Expr) -> Expr:
    return build.clip(*(as_real(value, "the argument of clip") for value in values))


def where(condition: Chain, then: Expr, otherwise: Expr) -> Expr:
    """A chain such as 0 < t < 1 is one `where` inside another."""
    for link in reversed(condition.links):
        left, right = (as_real(side, "a side of a condition") for side in (link.left, link.right))
        then = build.where(left, right, then, otherwise, link.sign)
    return then


def diff(value: Expr, variable: Expr, side: str = "left") -> Expr:
    """A definition that is real varies as a real number does, however it is typed."""
    defined = build.defined_variable(variable)
    if defined is not None and not defined.is_real and _lies_in(defined, Algebra.REAL):
        real = build.named(defined.name, build.re(defined.args[0]))
        value = build.with_definition_replaced(value, defined, real)
        variable = build.rewrite(variable, {defined: real}.get)
    return build.diff(value, variable, side)


def jackson(value: Expr, variable: Expr, q: Expr, through: Expr | None = None) -> Expr:
    if through is None:
        return build.jackson(value, variable, as_real(q, "q"))
    return build.jackson_through(value, variable, as_real(q, "q"), through)


def subs(value: Expr, variable: Expr, replacement: Expr) -> Expr:
    if variable.op == "symbol":
        replacement = narrowed(replacement, variable.algebra, f"a value for `{variable.name}`")
        if variable.data.structure and _counts_on_realness(value, variable):
            filled = build.fill(replacement, variable.shape)
            if filled.shape == variable.shape and not proves_equal(filled, build.adjoint(filled)):
                raise NotationError(
                    f"an exp or tanh here is real because `{variable.name}` is Hermitian, "
                    "so its replacement must be too"
                )
    return build.subs(value, variable, replacement)


def _counts_on_realness(value: Expr, variable: Expr) -> bool:
    calls = (node for node in walk(value) if node.op == "function" and node.varies_with(variable))
    return any(FUNCTIONS[c.data].domain is Domain.SERIES and c.args[0].op == "re" for c in calls)


def chain(sides: tuple[Expr, ...], signs: tuple[str, ...]) -> Chain:
    typed = list(sides)
    for n, sign in enumerate(signs):
        broadcast(sign, sides[n].shape, sides[n + 1].shape)
        if sign in INEQUALITIES:
            typed[n : n + 2] = (as_real(side, f"a side of `{sign}`") for side in typed[n : n + 2])
    return Chain(tuple(typed), signs)
