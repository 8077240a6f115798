"""Other forms of a claim, from which it follows and in which its terms show their signs."""

from collections.abc import Iterator
from contextlib import suppress

from quatgrad.derive.components.prover import proves_equal
from quatgrad.derive.core import build
from quatgrad.derive.core.expression import MEMORY, Declaration, Expr, Sign, walk, walk_with_laws
from quatgrad.derive.core.limits import Undecidable
from quatgrad.derive.core.relations import Assumption, Relation, assumed_relations
from quatgrad.derive.rules.moments import has_matrix_or_mean, multiplied_out
from quatgrad.derive.rules.route import worked_out
from quatgrad.derive.solver import effort
from quatgrad.derive.solver.definite import definiteness
from quatgrad.derive.solver.lemmas import evaluated_parts, has_all_moments


def for_each_outcome(relation: Relation) -> Iterator[Relation]:
    """What holds for each outcome holds in the mean."""
    left, right = _outcome(relation.left), _outcome(relation.right)
    if left and right and (left, right) != (relation.left, relation.right):
        yield Relation(left, relation.sign, right)


def _outcome(side: Expr) -> Expr | None:
    """A value whose mean is the side."""
    if side.random_symbols:
        return None
    plain = side.unnamed
    if plain.op == "E":
        return plain.args[0]
    if plain.op in ("add", "neg", "re"):
        return build.with_args(plain, tuple(_outcome(arg) or arg for arg in plain.args))
    return side


def with_matrices_replaced(relation: Relation, assumptions: tuple[Assumption, ...]) -> Relation:
    """With what an assumption makes a matrix, such as its eigendecomposition, in its place."""
    left, sign, right = relation
    if left.has_calculus or right.has_calculus:
        return relation
    for equality in assumed_relations(assumptions):
        for matrix, value in ((equality.left, equality.right), (equality.right, equality.left)):
            is_lone = matrix.op in ("symbol", "name") and matrix not in walk(value)
            fits = matrix.shape == value.shape and value.algebra <= matrix.algebra
            if equality.sign == "==" and matrix.shape.is_square and is_lone and fits:
                left, right = (build.rewrite(side, {matrix: value}.get) for side in (left, right))
                break
    return Relation(left, sign, right)


def multiplied(relation: Relation, assumptions: tuple[Assumption, ...]) -> Iterator[Relation]:
    """The claim multiplied out. The rules only propose each form, and the prover confirms it."""
    written = build.sub(relation.left, relation.right)
    if not has_matrix_or_mean(written):
        return
    for gap in dict.fromkeys([_in_eigenbasis(written, assumptions), written]):
        parts = set(evaluated_parts(gap))
        with suppress(Undecidable):
            for form in dict.fromkeys(multiplied_out(worked_out(gap), (), assumptions)):
                has_value = all(node in parts or _is_total(node) for node in walk(form))
                if has_value and proves_equal(gap, form, effort.EXPANSION, assumptions):
                    yield Relation(build.re(form), relation.sign, build.ZERO)


def _in_eigenbasis(gap: Expr, assumptions: tuple[Assumption, ...]) -> Expr:
    """With Q @ v for each free column v, which takes every value that v does."""
    symbols = [node for node in walk(gap) if node.op == "symbol"]
    bases = [symbol for symbol in symbols if symbol.data.structure == "Unitary"]
    if not bases or gap.has_calculus or not gap.ops.isdisjoint(MEMORY):
        return gap
    basis = bases[0]
    stated = (moment for symbol in symbols if symbol.is_random for moment in symbol.data.law.stated)
    tied = set(walk_with_laws(*stated, *(value for each in assumptions for value in each.values)))
    turned = {
        symbol: build.matmul(basis, symbol)
        for symbol in symbols
        if symbol not in tied
        and symbol.data == Declaration(symbol.name, basis.algebra, basis.shape._replace(columns=()))
    }
    return build.rewrite(gap, turned.get)


def _is_total(node: Expr) -> bool:
    """Whether the operation has a value wherever its arguments do."""
    if node.op == "inv" or node.op == "pow" and node.data < 0:
        return definiteness(node.args[0]) is Sign.POSITIVE
    if node.op == "E":
        return has_all_moments(node)
    return node.op not in ("function", "series", "power", "whole_power")
