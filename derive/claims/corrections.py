"""What a refuted claim should have said: its left side, short and in the user's names."""

import re
from collections.abc import Mapping
from contextlib import suppress

from quatgrad.derive.claims.decision import Question
from quatgrad.derive.components.prover import proves_equal
from quatgrad.derive.core import build, limits
from quatgrad.derive.core.expression import Expr, walk
from quatgrad.derive.core.limits import Undecidable
from quatgrad.derive.core.printing import printed_length
from quatgrad.derive.core.relations import Assumption, Relation, assumed_relations
from quatgrad.derive.notation.reader import read_expression
from quatgrad.derive.rules.moments import has_matrix_or_mean, multiplied_out
from quatgrad.derive.rules.route import short_forms, worked_out
from quatgrad.errors import NotationError

# A form may be this much longer than the side as written, and still be preferred to repeating it.
_SLACK = 8
_TIMES_CLAIMED = 3
_MOST_PROOFS = 3


def correction(
    side: Expr,
    names: Mapping[str, Expr],
    mended: Expr | None = None,
    assumptions: tuple[Assumption, ...] = (),
    claimed: Expr | None = None,
) -> Expr:
    """The shortest form that reads back as proved.

    `claimed` is the other side, and `mended` that side after a hint. Any form of about the length
    that was claimed says more than the side itself does.
    """
    defined = [value for value in names.values() if value.op == "name"]
    costs: dict[Expr, int] = {}
    with suppress(Undecidable, NotationError):
        for form in map(_without_ones, short_candidates(side, defined, assumptions)):
            costs[form] = _cost(form)
    if mended is not None and not mended.has_calculus:
        costs = {mended: printed_length(mended)} | costs
    worth_showing = _cost(side) + _SLACK
    if claimed is not None and not claimed.has_calculus:
        worth_showing = max(worth_showing, _TIMES_CLAIMED * printed_length(claimed))
    if side.op == "symbol":
        worth_showing = limits.SHORT_FORM_SIZE
    for form in costs:
        if _repeats(form, side) and form is not mended:
            costs[form] = worth_showing
    with suppress(NotationError):
        if (quotient := _as_quotient(side.unnamed, defined)) is not None:
            costs[quotient] = 3 * printed_length(quotient)
    for form in sorted(costs, key=costs.__getitem__)[:_MOST_PROOFS]:
        with suppress(NotationError):
            pasted = read_expression(str(form), names)
            if _is_confirmed(side, pasted, assumptions):
                return form
    return side


def _is_confirmed(side: Expr, form: Expr, assumptions: tuple[Assumption, ...]) -> bool:
    """By a proof that passes the evaluator's veto. Only assumptions call for the solver."""
    effort = limits.PROOF_EFFORT // 2
    question = Question(Relation(side, "==", form), assumptions)
    if assumptions:
        return question.is_proved(effort)
    return proves_equal(side, form, effort) and question.passes_veto()


def short_candidates(
    side: Expr, defined: list[Expr], assumptions: tuple[Assumption, ...] = ()
) -> list[Expr]:
    """Forms with no calculus in them, shortest first. The caller proves the one that it uses."""
    plain = worked_out(_in_names(side, defined))
    forms = short_forms(plain, defined)
    has_plain_products = not side.has_calculus and not plain.ops.isdisjoint({"matmul", "abs2"})
    if has_matrix_or_mean(plain) or has_plain_products:
        forms += multiplied_out(plain, defined, assumptions)
    for relation in assumed_relations(assumptions):
        with suppress(Undecidable, NotationError):
            if relation.sign == "==" and (solved := _solved(plain, relation)) is not None:
                forms += short_forms(solved, defined)
    return sorted(dict.fromkeys(forms), key=_cost)


def _cost(form: Expr) -> int:
    """An expectation that is left to work out counts for all that it holds."""
    means = (node for node in walk(form, skip=lambda node: node.op == "name") if node.op == "E")
    return printed_length(form) + sum(_SLACK * (len(list(walk(mean))) - 2) for mean in means)


def _repeats(form: Expr, side: Expr) -> bool:
    """Whether it is the side again, but for the order of its terms and its outer names."""
    opened = (arg.unnamed for arg in side.unnamed.args)
    spellings = {str(side), str(side.unnamed)}
    with suppress(NotationError):
        spellings.add(str(build.with_args(side.unnamed, tuple(opened))))
    return any(_tokens(str(form)) == _tokens(spelling) for spelling in spellings)


def _tokens(text: str) -> list[str]:
    return sorted(word for word in re.findall(r"\w+", text) if word != "T")


def _solved(side: Expr, equality: Relation) -> Expr | None:
    """The side with a symbol replaced by what an assumed equality makes it."""
    for lone, value in ((equality.left, equality.right), (equality.right, equality.left)):
        if lone in walk(side) and lone.constant is None and lone not in walk(value):
            return build.rewrite(side, {lone: build.fill(value, lone.shape)}.get)
    gap = build.sub(equality.left, equality.right)
    if side.op != "symbol" or not (side.is_real and side.is_scalar and gap.is_scalar):
        return None
    slope = worked_out(build.diff(gap, side))
    if slope is build.ZERO or slope.varies_with(side):
        return None
    return build.neg(build.div(build.rewrite(gap, {side: build.ZERO}.get), slope))


def _in_names(side: Expr, defined: list[Expr]) -> Expr:
    """With each definition that a derivative spells out put back as its name."""
    name_of = {
        name.unnamed: name for name in defined if name.unnamed.args and not name.has_calculus
    }
    if not side.has_calculus:
        return side
    return build.rewrite(side, lambda node: node if node.op == "name" else name_of.get(node))


def _as_quotient(side: Expr, defined: list[Expr]) -> Expr | None:
    """A Jackson derivative by its definition, for when cancelling makes it far longer."""
    if side.op != "jackson" or not side.args[1].is_scalar or not side.args[2].is_scalar:
        return None
    function, variable, q = side.args
    moved = build.mul(q, variable)
    name_of = {name.unnamed: name for name in defined}

    def scaled(node: Expr) -> Expr | None:
        if node is variable:
            return moved
        if not node.varies_with(variable):
            return node
        if node.op == "name" or node.has_calculus:
            substitution = build.subs(node, variable, moved)
            return name_of.get(substitution, substitution if node.has_calculus else None)
        return None

    change = build.sub(build.rewrite(function, scaled), function)
    quotient = build.div(change, build.mul(build.sub(q, build.ONE), variable))
    return quotient if quotient.size <= limits.SHORT_FORM_SIZE else None


def _without_ones(form: Expr) -> Expr:
    """A scalar broadcasts in `==`, so it need not be spread."""
    if form.op == "ones":
        return build.ONE
    is_spread = form.op == "mul" and len(form.args) == 2 and form.args[1].op == "ones"
    return form.args[0] if is_spread else form
