"""A matrix that each update multiplies by a scalar is kept as a scalar times a matrix.

The scalar takes that product, so no entry does. It is multiplied in once it strays far from 1.
"""

from collections import defaultdict
from dataclasses import replace

from quatgrad.codegen.loops.graph.effects import Effects, Schedule
from quatgrad.codegen.loops.graph.factored import Form
from quatgrad.codegen.loops.graph.values import ROW, Slot, Value, number, reads, value
from quatgrad.codegen.loops.rewrites.linear import (
    Reading,
    Summand,
    added,
    can_change_form,
    product,
    stored_as,
    summands,
)

# So near 1 that what is kept has much the same range as the matrix itself.
_FURTHEST = 64


def with_scaled_matrices(effects: Effects) -> Schedule:
    """Each real part of a matrix has the same scalar, so they share a cell."""
    by_scale: dict[Value, dict[Value, list[Summand]]] = defaultdict(dict)
    for place in effects.stores:
        if len(place.axes) == 2 and can_change_form(place) and (split := _split(place, effects)):
            by_scale[split[0]][place] = split[1]
    stores, whole, factors, starts = dict(effects.stores), {}, {}, dict[Value, Value]()
    for scale, rests in by_scale.items():
        cell = value("memory", data=Slot("scale", row=len(starts)))
        starts[cell], wanted = number(1), value("mul", scale, cell)
        stores[cell] = _if_near_one(wanted, wanted, number(1))
        inverse = value("div", number(1), stores[cell])
        for place, rest in rests.items():
            divided = (_times(inverse, term) for term in rest)
            new = added([Summand(1, _unscaled(place)), *divided])
            stores[place] = stored_as(place, effects.stores[place], new)
            whole[place] = Form.of(cell) * Form.of(place)
            factors[place] = _if_near_one(wanted, number(1), wanted)
    step = replace(effects, stores=stores, factors=factors).rebuild(Reading(whole))
    step = step.rewrite({_unscaled(place): place for place in whole}.get)
    last = {place: form.value() for place, form in whole.items()}
    return Schedule(step, Effects(starts), Effects(last, mirrors=effects.mirrors if last else ()))


def _times(scalar: Value, term: Summand) -> Summand:
    """The scalars are the last to be ready. So they go with the columns, which are in registers."""
    of_row = [factor for factor in term.factors if {axis.name for axis in factor.axes} == {ROW}]
    others = product([scalar, *(factor for factor in term.factors if factor not in of_row)])
    return Summand(term.sign, value("mul", product(of_row), others) if of_row else others)


def _unscaled(place: Value) -> Value:
    """Stands for the memory itself while every other read of it is given its scalar."""
    return value("memory", data=place.data._replace(key=""), indices=place.indices)


def _if_near_one(scale: Value, then: Value, otherwise: Value) -> Value:
    below = value("where", scale, number(_FURTHEST), then, otherwise, data="<")
    return value("where", scale, number(1 / _FURTHEST), below, otherwise, data=">")


def _split(place: Value, effects: Effects) -> tuple[Value, list[Summand]] | None:
    """The scalar and the other terms. No other update may read the matrix once it is scaled."""
    terms = summands(place, effects.stores[place])
    scalings = [term for term in terms if term.scale_of(place) not in (None, number(1))]
    rest = [term for term in terms if term not in scalings]
    others = (new for other, new in effects.stores.items() if other.axes and other is not place)
    read = (leaf for body in (*others, *(term.product for term in rest)) for leaf in reads(body))
    if len(scalings) != 1 or any(v.op == "memory" and v.data == place.data for v in read):
        return None
    scale = scalings[0].scale_of(place)
    assert scale is not None
    return scale, rest
