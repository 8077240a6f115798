"""The part of an update that waits for this sample's sums is left pending until the next pass.

Where the new state is A + g B, with g a late scalar, memory holds A and a cell holds g. The next
output is then the sum over A, plus g times the sum over B. So a pass never waits for the sums of
the pass before it. B is found in the delay line if it is a function of x, and else it is held. For
a matrix, g B is a held column times a held row.
"""

from dataclasses import replace
from functools import reduce

from quatgrad.codegen.loops.graph.effects import Effects, Schedule
from quatgrad.codegen.loops.graph.factored import Form, total
from quatgrad.codegen.loops.graph.values import (
    COLUMN,
    ROW,
    Slot,
    Value,
    at,
    delayed,
    is_signal,
    number,
    operands,
    renamed,
    value,
)
from quatgrad.codegen.loops.rewrites.linear import (
    Reading,
    Summand,
    added,
    can_change_form,
    product,
    stored_as,
    summands,
)


def with_pending_updates(effects: Effects) -> Schedule | None:
    """None if no update can be left so."""
    held, stores, whole = _Held(), dict(effects.stores), dict[Value, Form]()
    for place, stored in effects.stores.items():
        if can_change_form(place) and (split := _split(place, summands(place, stored), held)):
            early, whole[place] = split
            stores[place] = stored_as(place, stored, early)
    if not whole:
        return None
    present = {place: form.value() for place, form in whole.items()}
    last = {p: stored_as(p, effects.stores[p], new) for p, new in present.items()}
    step = replace(effects, stores=stores | held.stores).rebuild(Reading(whole))
    finish = Effects(last, mirrors=effects.mirrors)
    return Schedule(step, Effects(held.starts), finish, lead=held.lead)


def _waits(new: Value) -> bool:
    """Whether it needs a scalar that comes from a pass over the state of this very sample."""
    return any(node.is_late for node in operands(new) if not node.indices)


class _Held:
    """What the pending terms keep from one sample to the next. At the start they add nothing."""

    def __init__(self) -> None:
        self.stores: dict[Value, Value] = {}
        self.starts: dict[Value, Value] = {}
        self.lead = 0
        self._places: dict[tuple[Value, int], Value] = {}

    def earlier(self, vector: Value) -> Form:
        """Its value at the sample before. At the start it may be anything."""
        if not is_signal(vector):
            return self(vector)
        self.lead = 1
        return Form.of(delayed(vector, 1))

    def __call__(self, factor: Value, start: int = 0) -> Form:
        """Its value at the sample before, or else `start`."""
        vector = renamed(factor, {ROW: COLUMN})
        slot = Slot("pending", row=len(self._places))
        place = value("memory", data=slot, indices=tuple(vector.axes))
        place = self._places.setdefault((vector, start), place)
        self.stores[place], self.starts[place] = vector, number(start)
        return Form.of(at(place, *factor.axes))


def _split(place: Value, terms: list[Summand], held: _Held) -> tuple[Value, Form] | None:
    """What memory takes at once, and the state in terms of that memory and of what is held."""
    waiting = [term for term in terms if _waits(term.product)]
    scaling = next((term for term in waiting if term.scale_of(place)), None)
    scale = scaling.scale_of(place) if scaling else None
    if scaling:
        early, waiting = [Summand(1, place)], list(terms)
        waiting.remove(scaling)
    else:
        early = [term for term in terms if term not in waiting]
    if not early or not (waiting or scale) or not all(_can_hold(t.factors) for t in waiting):
        return None
    pending = total(Form.of(term.sign) * _held_term(term.factors, held) for term in waiting)
    kept = held(scale, start=1) * Form.of(place) if scale else Form.of(place)
    return added(early), kept + pending


def _can_hold(factors: list[Value]) -> bool:
    return all(len(factor.axes) < 2 or factor.is_invariant for factor in factors)


def _held_term(factors: list[Value], held: _Held) -> Form:
    """The gain goes with the factors that vary from row to row, if there are any."""
    fixed = [factor for factor in factors if factor.axes and factor.is_invariant]
    changing = [factor for factor in factors if factor not in fixed]
    along = [factor for factor in changing if {axis.name for axis in factor.axes} == {COLUMN}]
    gain = product([factor for factor in changing if factor not in along])
    pieces = [held(gain), *([held.earlier(product(along))] if along else []), *map(Form.of, fixed)]
    return reduce(Form.expanded_times, pieces)
