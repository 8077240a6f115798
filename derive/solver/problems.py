"""A claim and its assumptions as conditions on the real components of typical entries."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import chain

from quatgrad.derive.components.exact.ratios import Index, Ratio
from quatgrad.derive.components.prover import typical_entries
from quatgrad.derive.core import build
from quatgrad.derive.core.expression import Expr
from quatgrad.derive.core.limits import Budget
from quatgrad.derive.core.relations import Assumption, Relation, assumed_relations
from quatgrad.derive.solver import effort
from quatgrad.derive.solver.arithmetic import Arithmetic, Unknowns
from quatgrad.derive.solver.classics import classics
from quatgrad.derive.solver.conditions import Compared, Condition, any_of, same_sign
from quatgrad.derive.solver.definite import strict_forms
from quatgrad.derive.solver.lemmas import evaluated_parts, lemmas
from quatgrad.derive.solver.positions import Existence, Positions, atoms_below

_REDUCTIONS = ("matmul", "abs2", "sum", "trace", "E", "add")


class Knowledge(Enum):
    """What is added to the claim. With the classics, no position is sought along a sum."""

    NONE = auto()
    LEMMAS = auto()
    CLASSICS = auto()


def _gap(relation: Relation) -> Expr:
    gap = build.sub(relation.left, relation.right)
    return build.abs2(gap) if relation.sign == "!=" and not gap.is_real else gap


class Problem:
    """With no `claim`, the question is whether the assumptions can be met."""

    def __init__(
        self,
        claim: Relation | None,
        assumptions: tuple[Assumption, ...],
        budget: Budget,
        *,
        knowledge: Knowledge = Knowledge.LEMMAS,
    ) -> None:
        assumed = list(assumed_relations(assumptions))
        claims = [claim] if claim else []
        parts = evaluated_parts(*(side for r in (*claims, *assumed) for side in (r.left, r.right)))
        uses_lemmas = knowledge is not Knowledge.NONE
        known = lemmas(parts) if uses_lemmas else []
        known += classics(parts) if knowledge is Knowledge.CLASSICS else []
        self._tries_positions = knowledge is not Knowledge.CLASSICS
        self._requires_bounds = knowledge is Knowledge.CLASSICS
        forms = [p for p in parts if uses_lemmas and p.op in _REDUCTIONS and p.is_scalar]
        pairs = list(strict_forms(parts)) if uses_lemmas else []
        expressions = [*map(_gap, (*claims, *assumed, *known)), *forms, *chain.from_iterable(pairs)]
        entries, found = typical_entries(expressions, assumptions, effort.EXPANSION)
        values = {
            expr: [entries.functions.reduced(part) for cell in cells.values() for part in cell]
            for expr, cells in zip(expressions, found, strict=True)
        }

        def compared(relations: Sequence[Relation]) -> list[Compared]:
            return [Compared(value, r.sign) for r in relations for value in values[_gap(r)]]

        self.claimed, self._assumed, self._known = map(compared, (claims, assumed, known))
        self._together = [same_sign(values[form][0], values[size][0]) for form, size in pairs]
        self._stated = [each.value for each in (*self.claimed, *self._assumed)]
        unknowns = Unknowns(entries.field)
        unknowns.fit((value for form in forms for value in values[form]), self._stated)
        self.arithmetic = Arithmetic(entries.field, unknowns, budget)
        self._positions = Positions(entries, self._stated)

    def is_proved(self) -> bool:
        return all(self._is_impossible([each.opposite]) for each in self.claimed)

    def is_contradictory(self) -> bool:
        return self._is_impossible([])

    def breaking(self) -> list[Condition]:
        """The assumptions, and a failure of the claim. Only for arrays of fixed length."""
        failure = [any_of(*(each.opposite for each in self.claimed))] if self.claimed else []
        return [*self._assumed, *failure]

    def _is_impossible(self, supposed: list[Compared]) -> bool:
        values = [each.value for each in supposed]
        pool = sorted(frozenset[Index]().union(*(value.free for value in values)))
        pool += [at for known in self._positions.attained for at in known.positions]
        open_indices = sorted({at for each in self._assumed for at in each.value.free})
        for length, place in open_indices:
            if place < 0 or all(length != at[0] for at in pool):
                pool += [(length, place)] if place < 0 else self._positions.new([(length, 0)])
        return any(self._refutes(supposed, pool, more) for more in self._attempts(values, pool))

    def _attempts(self, values: list[Ratio], pool: list[Index]) -> Iterator[list[Existence]]:
        """Each position that must exist adds unknowns, so they are tried one at a time."""
        yield []
        if not self._tries_positions:
            return
        sums = [*values, *(each.value for each in self._assumed if not each.value.free)]
        inner = [arg for atom in atoms_below(values) for arg in atom.args if not arg.free]
        for existence in chain(
            self._positions.comparisons([*sums, *inner]), self._positions.least_terms(pool)
        ):
            yield [existence]

    def _refutes(self, supposed: list[Compared], pool: list[Index], more: list[Existence]) -> bool:
        pool = [*dict.fromkeys([*pool, *(at for known in more for at in known.positions)])]

        def instances(conditions: list[Compared]) -> list[Condition]:
            return [
                Compared(value, each.sign)
                for each in conditions
                for value in self._positions.everywhere(each.value, pool)
            ]

        existing = [known.condition for known in (*self._positions.attained, *more)]
        required = [*supposed, *instances(self._assumed), *existing]
        optional = [*instances(self._known), *self._together, *self._positions.bounds(pool)]
        if self._requires_bounds:
            required += self._positions.bounds(pool)
        return self.arithmetic.is_impossible(required, optional)
