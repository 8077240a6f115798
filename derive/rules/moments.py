"""Works out expectations of chains, from independence and from what is declared of each symbol."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice, permutations, product

import sympy

from quatgrad.derive.core import build
from quatgrad.derive.core.algebra import Algebra
from quatgrad.derive.core.expression import Expr, walk, walk_with_laws
from quatgrad.derive.core.limits import Undecidable
from quatgrad.derive.core.relations import Assumption, Independence
from quatgrad.derive.core.shapes import Shape
from quatgrad.derive.rules import chains
from quatgrad.derive.rules.chains import Chain, Link, Polynomial, random_in
from quatgrad.derive.rules.expansion import Expansion, by_length, scaled, term, total
from quatgrad.derive.rules.structure import is_hermitian
from quatgrad.errors import NotationError

_MOST_ARRANGEMENTS = 100
_NAMED = ("E", "inv", "trace", "matmul")


def has_matrix_or_mean(expr: Expr) -> bool:
    """Whether it holds what multiplying out is for."""
    return any(all(node.shape) or node.op == "E" for node in walk(expr))


def multiplied_out(
    expr: Expr, names: Iterable[Expr], assumptions: tuple[Assumption, ...]
) -> list[Expr]:
    """Forms with matrix products multiplied out and expectations worked. None is yet proved."""
    used = set(walk(expr))
    symbols = set(walk_with_laws(expr))
    usable = [name for name in names if not name.has_calculus and name.symbols <= symbols]
    fixed = [name for name in usable if name in used - {expr} and not name.random_symbols]
    plain = [name for name in fixed if "E" not in name.ops]
    splits = (False, True) if "inv" in expr.ops else (False,)
    found = []
    for kept, splits_inverses in product(dict.fromkeys([(), tuple(plain), tuple(fixed)]), splits):
        with suppress(Undecidable, NotationError):
            expansion = _Moments(kept, assumptions, splits_inverses)
            for name in usable:
                if (
                    name is not expr
                    and name.unnamed.op in _NAMED
                    and (name not in kept or "E" in name.ops)
                ):
                    expansion.name(name)
            found.append(expansion.tidy(expr))
    return found


class _Moments(Expansion):
    def __init__(
        self, kept: Iterable[Expr], assumptions: tuple[Assumption, ...], splits_inverses: bool
    ) -> None:
        super().__init__(kept, splits_inverses=splits_inverses)
        self._independences = [each for each in assumptions if isinstance(each, Independence)]

    def mean(self, polynomial: Polynomial, shape: Shape) -> Polynomial:
        return total(scaled(self._averaged(chain), value) for chain, value in polynomial.items())

    def _are_apart(self, first: frozenset[Expr], second: frozenset[Expr]) -> bool:
        return not second or any(known.are_apart(first, second) for known in self._independences)

    def _averaged(self, chain: Chain) -> Polynomial:
        """Replaces a run of links that is independent of the rest by its mean, shortest first."""
        self._budget.spend(5 + len(chain))
        if not random_in(chain):
            return term(chain)
        if self._is_odd(chain):
            return {}
        runs = [run for order in _arrangements(chain) for run in self._separable_runs(order)]
        shortest = min(len(run) for _, run, _ in runs)
        before, mean, after = self._best_moment([each for each in runs if len(each[1]) == shortest])
        averaged = reduce(self.times, [term(before), mean, term(after)])
        return total(scaled(self._averaged(rest), value) for rest, value in averaged.items())

    def _separable_runs(self, chain: Chain) -> Iterator[tuple[Chain, Chain, Chain]]:
        held = [link.random for link in chain]
        places = [n for n, symbols in enumerate(held) if symbols]
        for first, last in product(places, repeat=2):
            inside = frozenset[Expr]().union(*held[first : last + 1])
            outside = frozenset[Expr]().union(*held[:first], *held[last + 1 :])
            if inside and self._are_apart(inside, outside):
                yield chain[:first], chain[first : last + 1], chain[last + 1 :]

    def _is_odd(self, chain: Chain) -> bool:
        """Whether a symmetry of one symbol, or its zero mean, makes the mean vanish."""
        everything = random_in(chain)
        for symbol in everything:
            links, law = [link for link in chain if symbol in link.random], symbol.data.law
            if any(link.base is not symbol for link in links):
                continue
            conjugates = sum(link.conjugated for link in links)
            is_turning = law.proper and symbol.algebra is Algebra.COMPLEX
            vanishes = (
                (law.symmetric and len(links) % 2 == 1)
                or (is_turning and 2 * conjugates != len(links))
                or (len(links) == 1 and law.mean is build.ZERO)
            )
            if vanishes and self._are_apart(frozenset({symbol}), everything - {symbol}):
                return True
        return False

    def _best_moment(
        self, choices: list[tuple[Chain, Chain, Chain]]
    ) -> tuple[Chain, Polynomial, Chain]:
        """Of runs with what stands before and after, the first that a rule works out."""
        for rule in (self._stated, self._named, self._gaussian_fourth, self._as_trace):
            for before, run, after in choices:
                if (found := rule(run)) is not None:
                    return before, found, after
        before, run, after = min(choices, key=lambda each: by_length(_squared(each[1])))
        mirror = chains.adjoint(run)
        if len(run) == 1 and mirror == (Link(run[0].base),) != run:
            return before, _adjoint(self.factor(build.expectation(_squared(mirror)))), after
        return before, self.factor(build.expectation(_squared(run))), after

    def _moment(self, run: Chain) -> Polynomial:
        return self._best_moment([((), run, ())])[1]

    def _named(self, run: Chain) -> Polynomial | None:
        mean, mirror = (build.expectation(_squared(each)) for each in (run, chains.adjoint(run)))
        if mean in self._names:
            return self.factor(mean)
        return _adjoint(self.factor(mirror)) if mirror in self._names else None

    def _traced(self, chain: Chain, shape: Shape) -> Polynomial:
        """The trace of E(u @ H(u)) is E(abs2(u))."""
        if len(chain) == 1 and chain[0].base.op == "E":
            outer = chain[0].base.args[0]
            if outer.op == "matmul" and is_hermitian(outer):
                return self.factor(build.expectation(build.abs2(outer.args[0])))
        return super()._traced(chain, shape)

    def _stated(self, run: Chain) -> Polynomial | None:
        first, symbol = run[0], run[0].base
        if not symbol.is_random or len(run) > 2:
            return None
        law = symbol.data.law
        mean = build.ZERO if law.symmetric else law.mean
        if mean is None:
            return None
        mean = build.fill(mean, symbol.shape)
        if len(run) == 1:
            return self.of(Link(mean, first.transposed, first.conjugated).expr)
        is_outer = first == Link(symbol) or symbol.is_scalar
        if law.cov is None or run[1] != first.adjoint or not is_outer:
            return None
        if law.symmetric or law.mean is build.ZERO:
            return self.of(law.cov)
        return total([self.of(law.cov), self.times(self.of(mean), self.of(build.adjoint(mean)))])

    def _gaussian_fourth(self, run: Chain) -> Polynomial | None:
        """E(x @ H(x) @ B @ x @ H(x)), which for quaternions needs a Hermitian B."""
        x, outer, middle = run[0].base, run[:2], run[2:-2]
        if not (x.is_random and x.data.law.gaussian) or len(run) < 4 or random_in(middle):
            return None
        if outer != run[-2:] or outer != (Link(x), Link(x).adjoint):
            return None
        second, weight = self._moment(outer), term(middle)
        traced = self.trace(self.times(second, weight), Shape(x.shape.rows, x.shape.rows))
        sandwich = reduce(self.times, [second, weight, second])
        if x.algebra is Algebra.QUATERNION:
            spread = self.times(second, self._as_factors(self.real_part(traced)))
            return total([scaled(sandwich, sympy.S.Half), spread]) if x.data.law.proper else None
        terms = [sandwich, self.times(second, self._as_factors(traced))]
        if x.is_real or not x.data.law.proper:
            paired = (Link(x), Link(x).turned(True, False))
            pseudo = self._moment(paired)
            mirror = {chains.adjoint(chains.transposed(c)): value for c, value in pseudo.items()}
            terms.append(reduce(self.times, [pseudo, term(chains.transposed(middle)), mirror]))
        return total(terms)

    def _as_trace(self, run: Chain) -> Polynomial | None:
        """E(H(u) @ B @ u) as trace(B @ E(u @ H(u)))."""
        last, axis = run[-1], run[-1].shape.rows
        if not axis or run[0].shape.rows or run[0] != last.adjoint:
            return None
        if len(run) > 2 and random_in(run[1:-1]) and not last.base.is_random:
            return None
        is_real = run == chains.adjoint(run)
        if not (is_real or chains.commutes(run)):
            return None
        turned = self._averaged((last, *run[:-1]))
        traced = self.trace(turned, Shape(axis, axis))
        return traced if chains.commutes(run) else self.real_part(traced)


def _squared(run: Chain) -> Expr:
    is_modulus = len(run) == 2 and run[0].base.is_scalar and run[0] == run[1].adjoint
    return (
        build.abs2(run[0].base) if is_modulus and not run[0].base.is_real else chains.written(run)
    )


def _adjoint(polynomial: Polynomial) -> Polynomial:
    return {chains.adjoint(chain): value for chain, value in polynomial.items()}


def _arrangements(chain: Chain) -> Iterator[Chain]:
    """The chain with its scalars in other orders and transposed, where that keeps its value."""
    pieces = list(chains.pieces(chain))
    places = [n for n, piece in enumerate(pieces) if chains.is_scalar(piece)]
    if not chains.commutes(chain):
        yield chain
        return
    orders = (
        spelt
        for order in permutations(pieces[n] for n in places)
        for spelt in product(*(dict.fromkeys([piece, chains.transposed(piece)]) for piece in order))
    )
    for order in islice(orders, _MOST_ARRANGEMENTS):
        moved = dict(zip(places, order, strict=True))
        yield tuple(link for n, piece in enumerate(pieces) for link in moved.get(n, piece))
