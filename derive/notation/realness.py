"""Constructors for what users write. Each proves that an argument is real where it must be.

A value such as H(x) @ R @ x is typed as complex, but counts as real if that can be proved.
"""

from collections.abc import Callable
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
    if defined is None:
        return build.diff(value, variable, side)
    if not defined.is_real and _lies_in(defined, Algebra.REAL):
        real = build.named(defined.name, build.re(defined.args[0]))
        value = build.with_definition_replaced(value, defined, real)
        variable, defined = build.rewrite(variable, {defined: real}.get), real
    derivative = build.diff(value, variable, side)
    _require_real_as_symbol(value, defined)
    return derivative


def jackson(value: Expr, variable: Expr, q: Expr, through: Expr | None = None) -> Expr:
    if through is not None:
        derivative = build.jackson_through(value, variable, as_real(q, "q"), through)
        _require_real_as_symbol(value, through)
    else:
        derivative = build.jackson(value, variable, as_real(q, "q"))
        anything = build.stand_in_for(variable.unnamed, value)
        _require_real_when_replaced(value, variable.unnamed, anything)
    return derivative


def subs(value: Expr, variable: Expr, replacement: Expr) -> Expr:
    if variable.op == "symbol":
        replacement = narrowed(replacement, variable.algebra, f"a value for `{variable.name}`")
    substitution = build.subs(value, variable, replacement)
    _require_real_when_replaced(value, variable, replacement)
    return substitution


def _require_real_as_symbol(value: Expr, defined: Expr) -> None:
    free = build.stand_in_for(defined, value)
    _require_still_real(
        value,
        lambda argument: build.with_definition_replaced(argument, defined, free),
        f"`{defined.name}` is taken as a symbol",
    )


def _require_real_when_replaced(value: Expr, variable: Expr, replacement: Expr) -> None:
    """What is real for every value of a plain symbol is real for its replacement too."""

    def replaced(argument: Expr) -> Expr:
        is_moved = not argument.is_real and argument.varies_with(variable)
        return build.subs(argument, variable, replacement) if is_moved else argument

    if variable.sign or variable.data.bounds or variable.data.structure:
        _require_still_real(value, replaced, f"`{variable.name}` leaves what was declared of it")


def _require_still_real(value: Expr, move: Callable[[Expr], Expr], occasion: str) -> None:
    """What was proved real or complex has lost its other parts, so no move may bring them back."""
    for algebra, parts in ((Algebra.REAL, "({0}).a"), (Algebra.COMPLEX, "({0}).a + ({0}).b * i")):
        for argument in _taken_as(algebra, value):
            moved = move(argument)
            if moved is not argument and not _lies_in(moved, algebra):
                raise NotationError(
                    f"`{argument}` is {algebra.label} as written, but may not be once {occasion}; "
                    f"if its {algebra.label} part is meant, write {parts.format(argument)}"
                )


def _taken_as(algebra: Algebra, value: Expr) -> list[Expr]:
    """The arguments that were narrowed to the algebra, each within the subs that are around it."""
    narrowed_in = _narrowed_to_real if algebra is Algebra.REAL else _narrowed_to_complex
    found: dict[Expr, dict[Expr, None]] = {}
    for node in walk(value):
        # Nothing moves the past.
        below = [list(found[arg]) for arg in node.args if node.op != "previous"]
        if node.op in ("subs", "subs_structured"):
            _, variable, replacement = node.args
            below[0] = [
                build.subs(each, variable, replacement) if each.varies_with(variable) else each
                for each in below[0]
            ]
        own = [each for each in narrowed_in(node) if _lies_in(each, algebra)]
        found[node] = dict.fromkeys(each for part in (*below, own) for each in part)
    return list(found[value])


def _narrowed_to_real(node: Expr) -> list[Expr]:
    return [arg.args[0] if arg.op == "re" else arg for arg in _needing_realness(node)]


def _narrowed_to_complex(node: Expr) -> list[Expr]:
    if node.op == "function" and FUNCTIONS[node.data].domain is Domain.COMPLEX:
        (argument,) = node.args
    elif node.op in ("subs", "subs_structured") and node.args[1].algebra is Algebra.COMPLEX:
        argument = node.args[2]
    else:
        return []
    quaternions = (each for each in walk(argument) if each.algebra is Algebra.QUATERNION)
    return [each for each in quaternions if build.projected(each, Algebra.COMPLEX) is argument]


def _needing_realness(node: Expr) -> tuple[Expr, ...]:
    """The arguments that the constructors here narrow with `re`."""
    match node.op:
        case "function" if FUNCTIONS[node.data].domain in (Domain.REAL, Domain.SERIES):
            return node.args
        case "power" if not build.is_whole(node.args[1]):
            return node.args
        case "max" | "min" | "clip" | "largest" | "smallest":
            return node.args
        case "where":
            return node.args[:2]
        case "jackson" | "jackson_through" | "subs" | "subs_structured" if node.args[1].is_real:
            return node.args[2:3]
        case "derivative" if (defined := build.defined_variable(node.args[1])) and defined.is_real:
            return defined.args
    return ()


def chain(sides: tuple[Expr, ...], signs: tuple[str, ...]) -> Chain:
    typed = list(sides)
    for n, sign in enumerate(signs):
        broadcast(sign, sides[n].shape, sides[n + 1].shape)
        if sign in INEQUALITIES:
            typed[n : n + 2] = (as_real(side, f"a side of `{sign}`") for side in typed[n : n + 2])
    return Chain(tuple(typed), signs)
