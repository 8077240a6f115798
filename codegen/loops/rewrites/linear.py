"""Updates as sums of products, and state that is kept in one form and read in another."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from quatgrad.codegen.loops.graph.factored import Form
from quatgrad.codegen.loops.graph.passes import is_job, job_of
from quatgrad.codegen.loops.graph.values import Value, number, renaming, value, with_args
from quatgrad.derive.core.expression import walk


class Summand(NamedTuple):
    sign: int
    product: Value

    @property
    def factors(self) -> list[Value]:
        """A scalar is not taken apart."""
        return _factors(self.product)

    def scale_of(self, place: Value) -> Value | None:
        """The scalar by which it multiplies the place, if that is all that it does."""
        if [factor for factor in self.factors if factor.axes] != [place]:
            return None
        return product([number(self.sign), *(f for f in self.factors if not f.axes)])


def summands(place: Value, stored: Value) -> list[Summand]:
    return list(_summands(stored.args[3] if _has_real_diagonal(place) else stored, 1))


def stored_as(place: Value, stored: Value, new: Value) -> Value:
    """`new`, with the zeros that `stored` puts on the diagonal of an imaginary part."""
    return with_args(stored, *stored.args[:3], new) if _has_real_diagonal(place) else new


def can_change_form(place: Value) -> bool:
    """A Hermitian matrix in several blocks is also read through blocks that are only mirrored."""
    return bool(place.axes) and (not place.data.is_hermitian or place.data.counts[:2] == (1, 1))


def product(factors: Sequence[Value]) -> Value:
    return reduce(Form.expanded_times, map(Form.of, factors), Form.of(1)).value()


def added(terms: Sequence[Summand]) -> Value:
    (sign, first), *later = terms
    result = first if sign > 0 else value("neg", first)
    for sign, term in later:
        result = value("add" if sign > 0 else "sub", result, term)
    return result


def _has_real_diagonal(place: Value) -> bool:
    return bool(place.data.is_triangular and place.data.part)


def _summands(node: Value, sign: int) -> Iterator[Summand]:
    signs = {"add": (sign, sign), "sub": (sign, -sign), "neg": (-sign,)}.get(node.op)
    if signs is None or not node.axes:
        yield Summand(sign, node)
        return
    for own, arg in zip(signs, node.args, strict=True):
        yield from _summands(arg, own)


def _factors(term: Value) -> list[Value]:
    if term.op == "mul" and term.axes:
        return [factor for arg in term.args for factor in _factors(arg)]
    return [term]


class Reading:
    """A rule that reads each place as its `whole` form, whose terms stay apart in a linear sum."""

    def __init__(self, whole: Mapping[Value, Form]) -> None:
        self._places = {place.data: place for place in whole}
        self._whole = whole
        self._forms: dict[Value, Form] = {}

    def __call__(self, node: Value) -> Value | None:
        if node.op == "memory" and node.data in self._places:
            place = self._places[node.data]
            form = self._whole[place].renamed(renaming(place.indices, node.indices))
            self._forms[form.value()] = form
            return form.value()
        source = node.args[0] if node.op == "entry" else node
        if node.op == "array" or not is_job(source):
            return None
        job = job_of(source)
        if not job.reduction or job.reduction.kind != "sum" or len(job.indices) > 1:
            return None
        if not self._reads_state(job.body) or (summand := self._linear(job.body)) is None:
            return None
        names = renaming(job.indices, node.indices)
        return summand.summed(job.reduction.axis).renamed(names).value()

    def _reads_state(self, body: Value) -> bool:
        inside = walk(body, skip=lambda node: bool(node.indices) or not node.axes)
        return any(node in self._forms for node in inside)

    def _linear(self, summand: Value) -> Form | None:
        if summand in self._forms:
            return self._forms[summand]
        if not self._reads_state(summand):
            return Form.of(summand)
        args = [form for arg in summand.args if (form := self._linear(arg)) is not None]
        match summand.op, args:
            case "add", [left, right]:
                return left + right
            case "sub", [left, right]:
                return left - right
            case "neg", [only]:
                return -only
            case "mul", [left, right] if not all(map(self._reads_state, summand.args)):
                return left.expanded_times(right)
            case _:
                return None
