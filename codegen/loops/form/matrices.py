"""What is done to a whole matrix at once: mirroring, scaling, and solving a system."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import accumulate

from quatgrad.codegen.loops.form.addresses import dimensions, extent
from quatgrad.codegen.loops.form.bodies import Bodies, Point
from quatgrad.codegen.loops.form.statements import Code
from quatgrad.codegen.loops.form.terms import (
    LANES,
    Array,
    Home,
    Kind,
    Term,
    compare,
    padded,
    select,
    term,
)
from quatgrad.codegen.loops.graph.grids import Block, axes_of, blocks_of
from quatgrad.codegen.loops.graph.values import (
    COLUMN,
    ROW,
    System,
    Value,
    stored_order,
    value,
)
from quatgrad.derive.core import algebra
from quatgrad.derive.core.algebra import Parts
from quatgrad.derive.core.shapes import SINGLE, Shape


def mirror(bodies: Bodies, places: Sequence[Value]) -> None:
    """Copies lower blocks of Hermitian matrices across the diagonal."""
    code, addresses = bodies.code, bodies.addresses
    for kind in dict.fromkeys((place.indices, place.data.is_triangular) for place in places):
        (axes, is_triangular), indices = kind, []
        with ExitStack() as loops:
            if axes:
                count = extent(axes[0].extent)
                row = loops.enter_context(code.loop("row", 0, count))
                stop = row if is_triangular else count
                indices = [row, loops.enter_context(code.loop("tap", 0, stop))]
            for place in places:
                if (place.indices, place.data.is_triangular) == kind:
                    lower = addresses.of_memory(place, *indices)
                    other = value("memory", data=place.data.mirror, indices=axes)
                    upper = addresses.of_memory(other, *indices[::-1])
                    code.store(upper, -lower if place.data.part else lower)


def rescale(bodies: Bodies, factors: Mapping[Value, Value]) -> None:
    """Multiplies all the room of each matrix by its factor, unless that is 1."""
    code = bodies.code
    for factor in dict.fromkeys(factors.values()):
        scalar = code.let("factor", bodies.scalars[factor])
        with code.when(compare(scalar, "!=", 1.0)):
            for slot in (place.data for place, own in factors.items() if own is factor):
                array = bodies.addresses.memory.state[slot.key]
                with code.loop("tap", 0, array.size, LANES) as index:
                    entries = array.at(index, plane=slot.plane, kind=Kind.LANES)
                    code.store(entries, entries * scalar)


def solve(bodies: Bodies, node: Value) -> None:
    """Puts the matrix and the right-hand sides side by side, and eliminates."""
    system: System = node.data
    rows, sides = system.shape.rows, system.shape.columns or (SINGLE,)
    both = Shape(rows, (*rows, *sides))
    starts = [term(0), *accumulate(term(1) if b == SINGLE else extent(b) for b in both.columns)]
    order, width = starts[len(rows)], starts[-1]
    scratch = bodies.addresses.scratch
    work = scratch(node, "system", Home.SHARED, [order, padded(width)], system.parts)

    @contextmanager
    def entries(block: Block) -> Iterator[tuple[Point, list[Term]]]:
        with ExitStack() as loops:
            point = Point()
            for axis in axes_of(both, block):
                label = "row" if axis.name == ROW else "tap"
                point = loops.enter_context(bodies.along(label, axis, point, has_lanes=False))
            inside = {axis.name: index for axis, index in point.indices.items()}
            row = starts[block[0]] + inside.get(ROW, 0)
            yield point, list(_entry(work, row, starts[block[1]] + inside.get(COLUMN, 0)))

    given = iter(node.args)
    beside = [(row, len(rows) + column) for row, column in blocks_of(system.shape)]
    for block in (*blocks_of(Shape(rows, rows)), *beside):
        with entries(block) as (point, parts):
            for part in parts:
                bodies.code.store(part, bodies.at(next(given), point))
    _eliminate(bodies, work, order, width, system.is_definite)
    solutions: dict[Block, Array] = {}
    for own, block in zip(blocks_of(system.shape), beside, strict=True):
        axes = stored_order(frozenset(axes_of(both, block)))
        solutions[own] = scratch((node, own), "solved", Home.SHARED, dimensions(axes), system.parts)
        with entries(block) as (point, parts):
            for plane, part in enumerate(parts):
                indices = (point.indices[axis] for axis in axes)
                bodies.code.store(solutions[own].at(*indices, plane=plane), part)

    def read(entry: Value, indices: list[Term], kind: Kind) -> Term:
        block, plane = entry.data
        return solutions[block].at(*indices, plane=plane, kind=kind)

    bodies.readers[node] = read


def _entry(work: Array, row: Term, column: Term, kind: Kind = Kind.REAL) -> Parts:
    return tuple(work.at(row, column, plane=plane, kind=kind) for plane in range(work.planes))


def _held(code: Code, label: str, parts: Parts) -> Parts:
    return tuple(code.let(label, part) for part in parts)


def _eliminate(bodies: Bodies, work: Array, order: Term, width: Term, is_definite: bool) -> None:
    """Gauss-Jordan. Rows are multiplied from the left, which is right for quaternions too."""
    code, has_lanes = bodies.code, bodies.addresses.machine.has_lanes
    step, kind = (LANES, Kind.LANES) if has_lanes else (term(1), Kind.REAL)

    def store(row: Term, column: Term, parts: Parts) -> None:
        for place, part in zip(_entry(work, row, column, kind), parts, strict=True):
            code.store(place, part)

    with code.loop("pivot", 0, order) as pivot:
        first = pivot - pivot % step
        if not is_definite:
            # Rows are exchanged by choosing, since the runs of an ensemble cannot branch apart.
            with code.loop("row", pivot + 1, order) as row:
                sizes = (algebra.squared_modulus(_entry(work, r, pivot)) for r in (row, pivot))
                own, best = _held(code, "size", tuple(sizes))
                with code.loop("tap", first, width, step) as column:
                    a, b = (
                        _held(code, "entry", _entry(work, r, column, kind)) for r in (row, pivot)
                    )
                    for r, then, otherwise in ((pivot, a, b), (row, b, a)):
                        pairs = zip(then, otherwise, strict=True)
                        store(r, column, tuple(select(compare(own, ">", best), *p) for p in pairs))
        diagonal = _held(code, "diagonal", _entry(work, pivot, pivot))
        if is_definite or work.planes == 1:
            inverse = _held(code, "inverse", (term(1.0) / diagonal[0],))
        else:
            scale = code.let("scale", term(1.0) / algebra.squared_modulus(diagonal))
            inverse = _held(code, "inverse", algebra.scale(algebra.conjugate(diagonal), scale))
        with code.loop("tap", first, width, step) as column:
            scaled = algebra.multiply(inverse, _entry(work, pivot, column, kind))
            store(pivot, column, _held(code, "entry", scaled))
        with code.loop("row", 0, order) as row, code.when(compare(row, "!=", pivot)):
            factor = _held(code, "factor", _entry(work, row, pivot))
            with code.loop("tap", first, width, step) as column:
                taken = algebra.multiply(factor, _entry(work, pivot, column, kind))
                pairs = zip(_entry(work, row, column, kind), taken, strict=True)
                store(row, column, tuple(entry - part for entry, part in pairs))
