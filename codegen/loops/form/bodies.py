"""Turns values into terms, at one point of a nest of loops."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from quatgrad.codegen.loops.form import terms
from quatgrad.codegen.loops.form.addresses import Addresses, channels_of, extent, taps_of
from quatgrad.codegen.loops.form.statements import Code
from quatgrad.codegen.loops.form.terms import Kind, Operand, Term, compare, select, term
from quatgrad.codegen.loops.graph.effects import Effects
from quatgrad.codegen.loops.graph.values import Axis, Value
from quatgrad.derive.core.expression import walk

# From what an `entry` reads, its indices and its kind, to the term.
Reader = Callable[[Value, list[Term], Kind], Term]
Known = MutableMapping[Value, Term]
_LONGEST_EXPRESSION = 12
_STRICT = {"<=": "<", ">=": ">"}
_CHEAP = ("number", "size")


@dataclass(frozen=True)
class Point:
    """The index of each axis. Along `lanes` it is the first of a register's."""

    indices: Mapping[Axis, Term] = field(default_factory=dict)
    lanes: Axis | None = None
    is_off_diagonal: bool = False

    def with_index(self, axis: Axis, index: Operand) -> "Point":
        return replace(self, indices={**self.indices, axis: term(index)})

    def kind(self, axes: Collection[Axis]) -> Kind:
        return Kind.LANES if self.lanes in axes else Kind.REAL

    def is_before(self, axis: Axis, index: Term) -> Term:
        if axis == self.lanes:
            return Term("below", Kind.MASK, (index - self.indices[axis],))
        return compare(self.indices[axis], "<", index)

    def live(self, new: Term, old: Operand) -> Term:
        """`old` in the lanes that lie past the end."""
        if self.lanes is None:
            return new
        values = (terms.as_kind(Kind.LANES, given) for given in (new, old))
        where = self.indices[self.lanes], extent(self.lanes.extent)
        return Term("live", Kind.LANES, (*values, *where))


class Bodies:
    """`scalars` and `readers` hold what has been computed so far, outside any pass."""

    def __init__(self, code: Code, addresses: Addresses) -> None:
        self.code, self.addresses = code, addresses
        self.scalars: dict[Value, Term] = {}
        self.readers: dict[Value, Reader] = {}
        self._uses = Counter[Value]()
        self._in_passes: set[Value] = set()
        self._labels: dict[Value, str] = {}

    def entering(self, effects: Effects) -> "Bodies":
        """For a section of a routine. What it computes is forgotten outside it."""
        inner = Bodies(self.code, self.addresses)
        inner.scalars, inner.readers = dict(self.scalars), dict(self.readers)
        graph = list(effects.values())
        inner._uses.update([*effects.roots, *(arg for node in graph for arg in node.args)])
        inner._in_passes = {arg for node in graph if node.axes for arg in node.args}
        inner._in_passes |= {new for place, new in effects.stores.items() if place.axes}
        inner._labels = {
            new: f"{place.data.label}_next"
            for place, new in effects.stores.items()
            if place.op == "memory" and (inner._uses[new] > 1 or not place.axes)
        }
        inner._labels |= effects.labels
        return inner

    def label(self, node: Value, fallback: str) -> str:
        if node.op == "memory":
            fallback = node.data.label
        elif node.op in ("parameter", "input"):
            fallback = node.data if node.op == "parameter" else "x"
        return self._labels.get(node, fallback)

    @contextmanager
    def along(
        self, label: str, axis: Axis, point: Point, has_lanes: bool = True
    ) -> Iterator[Point]:
        """A loop over an axis, in lanes if the machine has them."""
        if has_lanes and self.addresses.machine.has_lanes:
            with self.code.across(label, extent(axis.extent)) as index:
                yield replace(point.with_index(axis, index), lanes=axis)
        else:
            with self.code.loop(label, 0, extent(axis.extent)) as index:
                yield point.with_index(axis, index)

    def scalar(self, node: Value) -> None:
        """Its arguments are known. Memory is read into a variable before any of it is written."""
        written = self._operation(node, self.scalars, Point())
        is_gain = node in self._in_passes
        is_kept = is_gain or node.op == "memory" or node.is_invariant
        is_kept = is_kept or self._deserves_variable(node, written, self._uses)
        if is_kept and node.op not in _CHEAP:
            written = self.code.let(self.label(node, "gain" if is_gain else "term"), written)
        self.scalars[node] = written

    def evaluate(
        self,
        bodies: Collection[Value],
        point: Point,
        known: Known,
        is_kept: Callable[[Value], bool] = lambda _: False,
    ) -> None:
        """Adds to `known` each value whose axes all have an index at the point."""
        graph = list(walk(*bodies, skip=lambda node: bool(node.indices) or not node.axes))
        uses = Counter([*bodies, *(arg for node in graph if node.axes for arg in node.args)])
        for node in graph:
            if not node.axes:
                known[node] = self.scalars[node]
            elif node not in known and node.axes <= point.indices.keys():
                written = self._operation(node, known, point)
                if is_kept(node) or self._deserves_variable(node, written, uses):
                    written = self.code.let(self.label(node, "term"), written)
                known[node] = written

    def at(self, body: Value, point: Point) -> Term:
        self.evaluate([body], point, known := dict[Value, Term]())
        return known[body]

    def _deserves_variable(self, node: Value, written: Term, uses: Counter[Value]) -> bool:
        if uses[node] > 1 or node in self._labels and node.args:
            return True
        return len(list(walk(written, skip=lambda t: t.op == "load"))) > _LONGEST_EXPRESSION

    def _inner_sum(self, node: Value, point: Point) -> Term:
        """From the last column, since the first of a window is the last to be ready."""
        axis, total = node.data.axis, self.code.mutable("combined", -0.0, point.kind(node.axes))
        with self.code.loop("column", extent(axis.extent) - 1, -1, -1) as column:
            self.code.store(total, total + self.at(node.args[0], point.with_index(axis, column)))
        return total

    def _operation(self, node: Value, known: Mapping[Value, Term], point: Point) -> Term:
        kind = point.kind(node.axes)
        if node.op == "entry":
            return self.readers[node.args[0]](node, [point.indices[a] for a in node.indices], kind)
        if node.op == "reduce":
            return self._inner_sum(node, point)
        args = [known[arg] for arg in node.args]
        refines = kind is Kind.LANES and self.addresses.refines
        match node.op:
            case "number":
                return term(node.data)
            case "size":
                return Term("real", Kind.REAL, (extent(node.data),))
            case "memory" | "parameter" | "input" | "desired" | "correlation":
                return self.addresses.of(node, point.indices, kind)
            case "same" if point.is_off_diagonal:
                return term(0.0)
            case "same":
                other, axis = sorted(node.indices, key=lambda axis: axis == point.lanes)
                return _one_at(point, axis, point.indices[other])
            case "tap":
                (axis,) = node.indices
                middle = taps_of(axis) / 2 * channels_of(axis)
                return _one_at(point, axis, term(0) if node.data == "first" else middle)
            case "function" if refines and node.is_root:
                return Term("root", kind, tuple(args))
            case "div" if refines and node.args[1].is_root and point.lanes in node.args[1].axes:
                return args[0] * Term("inverse_root", kind, (known[node.args[1].args[0]],))
            case "add" | "sub" | "mul" | "div":
                return terms.arithmetic(node.op, *args)
            case "neg":
                return -args[0]
            case "power" | "angle" | "function":
                return terms.call(node.op, *args, name=node.data)
            case "where":
                # Where the two are equal either will do, and only a strict test is one instruction.
                relation = _STRICT.get(node.data, node.data) if node.is_extreme else node.data
                chosen = select(compare(args[0], relation, args[1]), args[2], args[3])
                is_branch = chosen.op == "select" and node.is_guessable
                return replace(chosen, op="branch") if is_branch else chosen
            case _:
                raise NotImplementedError(f"the loop form has no account of `{node.op}`")


def _one_at(point: Point, axis: Axis, index: Term) -> Term:
    if axis != point.lanes:
        return select(compare(point.indices[axis], "==", index), 1.0, 0.0)
    return select(Term("lane", Kind.MASK, (index - point.indices[axis],)), 1.0, 0.0)
