"""Works out every derivative and substitution in an expression."""

from collections.abc import Iterable
from contextlib import suppress

from quatgrad.derive.core import build
from quatgrad.derive.core.expression import Expr, walk
from quatgrad.derive.core.limits import SHORT_FORM_SIZE, Undecidable
from quatgrad.derive.core.printing import printed_length
from quatgrad.derive.rules import differentials, jackson
from quatgrad.derive.rules.jacobians import jacobian
from quatgrad.derive.rules.polish import polished
from quatgrad.derive.rules.simplify import simplify
from quatgrad.derive.rules.spelling import require_short
from quatgrad.errors import NotationError

_MOST_NAMES = 40


def worked_out(expr: Expr, *, keep_names: bool = False) -> Expr:
    """The same value with no calculus left in it. Raises `Undecidable` if no rule applies.

    A name whose definition holds calculus is replaced by its value, unless `keep_names`.
    """
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if not node.has_calculus:
            return node
        if node not in done:
            done[node] = worked(node)
        return done[node]

    def worked(node: Expr) -> Expr:
        if node.op == "involution_grad":
            function, variable = node.args
            twice = build.mul(build.number(2), build.diff(function, build.conj(variable)))
            return simplify(visit(build.add(twice, build.diff(function, variable))))
        if node.op == "name" and keep_names:
            return build.named(node.name, shortest(visit(node.args[0])))
        if (
            node.op in ("derivative", "jackson_through", "subs_structured")
            and node.meaning is not None
        ):
            return visit(node.meaning)
        if node.op == "subs" and (ordinary := build.with_base_one(node)) is not None:
            with suppress(Undecidable, NotationError):
                return build.fill(simplify(visit(ordinary)), node.shape)
        args = tuple(map(visit, node.args))
        match node.op:
            case "diff":
                function, variable, rotor = args
                result = simplify(differentials.derivative(function, variable, rotor, node.data))
            case "jacobian":
                function, variable, rotor = args
                result = jacobian(function, variable, rotor, node.data)
            case "jackson":
                result = jackson.quotient(*args)
            case "subs":
                result = jackson.substituted(*args)
            case _:
                result = build.with_args(node, args)
        if result.algebra > node.algebra and node.is_real:
            result = build.re(result)
        return build.fill(result, node.shape)

    try:
        return visit(expr)
    except NotationError as error:
        raise Undecidable(error.cause) from None


def short_forms(expr: Expr, names: Iterable[Expr] = ()) -> list[Expr]:
    """Ways to write an expression with no calculus in it, shortest first."""
    symbols = {node for node in walk(expr) if node.op == "symbol"}
    usable = [
        name
        for name in names
        if name.op == "name" and not name.has_calculus and name.symbols <= symbols
    ][-_MOST_NAMES:]
    found = []
    for spelt in dict.fromkeys([expr, build.spelt_out(expr)]):
        for expand in (False, True) if _may_expand(spelt) else (False,):
            with suppress(Undecidable, NotationError):
                found.append(polished(simplify(spelt, usable, expand=expand), usable))
    if expr.size <= SHORT_FORM_SIZE or not found:
        found.append(require_short(expr))
    return sorted(dict.fromkeys(found), key=printed_length)


def _may_expand(expr: Expr) -> bool:
    return any(
        node.op == "add" and not node.is_real or node.op == "sum" and node.args[0].op == "add"
        for node in walk(expr)
    )


def shortest(expr: Expr) -> Expr:
    """The shorter of the two simplified forms that keep every defined name."""
    forms = []
    for expand in (False, True):
        with suppress(Undecidable, NotationError):
            forms.append(simplify(expr, expand=expand))
    return min(forms or [expr], key=printed_length)
