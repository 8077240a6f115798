"""Writes a pass as a nest of loops."""

import math
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from quatgrad.codegen.loops.form.addresses import dimensions, extent
from quatgrad.codegen.loops.form.bodies import Bodies, Known, Point
from quatgrad.codegen.loops.form.terms import (
    LANES,
    Home,
    Kind,
    Term,
    arithmetic,
    compare,
    select,
    term,
)
from quatgrad.codegen.loops.graph.passes import Job, Pass
from quatgrad.codegen.loops.graph.values import COLUMN, LENGTH, Axis, Value, is_signal, value

_LABELS = ("tap", "row", "outer")
_MOST_TURNS = 4
_ROWS_OF_A_FURTHER_LENGTH = 4
_STARTS = {"sum": 0.0, "largest": -math.inf, "smallest": math.inf}


@dataclass
class _Row:
    """One of the rows that share a loop along the innermost axis."""

    point: Point
    known: Known = field(default_factory=dict)
    totals: dict[Job, Term] = field(default_factory=dict)
    # Any NaN that an extreme has met. Kept apart, it does not hold up the search.
    flaws: dict[Job, Term] = field(default_factory=dict)


def write_pass(bodies: Bodies, found: Pass) -> None:
    _Nest(bodies, found).write()


class _Nest:
    """A reduction along the innermost axis is kept in a register, and any other in its array."""

    def __init__(self, bodies: Bodies, found: Pass) -> None:
        self._bodies, self._code, self._machine = bodies, bodies.code, bodies.addresses.machine
        self._nest, self._jobs = found.nest, found.jobs
        *self._outer, self._inner = found.nest.axes
        self._has_lanes = found.nest.has_lanes and self._machine.has_lanes
        reducing = [(job, job.reduction.axis) for job in found.jobs if job.reduction]
        self._in_registers = [job for job, axis in reducing if axis == self._inner]
        self._in_arrays = [job for job, axis in reducing if axis != self._inner]
        self._roots = [job.body for job in found.jobs]

    def write(self) -> None:
        for job in self._jobs:
            if job.target.op == "array":
                self._allocate(job.target)
        self._clear_arrays()
        if not self._outer:
            self._rows([_Row(Point())])
            return
        *outermost, axis = self._outer
        with ExitStack() as loops:
            point = Point()
            for further in outermost:
                point = loops.enter_context(self._bodies.along(_LABELS[2], further, point, False))
            count, rows = extent(axis.extent), self._rows_at_once(axis)
            whole = count - count % rows
            stretches = [(term(0), whole, rows)] + ([(whole, count, 1)] if rows > 1 else [])
            for start, stop, step in stretches:
                with self._code.loop(_LABELS[1], start, stop, step) as row:
                    self._rows([_Row(point.with_index(axis, row + n)) for n in range(step)])

    def _rows_at_once(self, axis: Axis) -> int:
        rows = self._machine.most_rows if self._has_lanes else 1
        rows = rows if axis.extent == LENGTH else min(rows, _ROWS_OF_A_FURTHER_LENGTH)
        while rows > 1 and rows * len(self._jobs) > self._machine.most_jobs:
            rows //= 2
        return rows

    def _allocate(self, node: Value) -> None:
        as_vector = tuple(Axis(COLUMN, axis.extent) for axis in node.data)
        label = self._bodies.label(value("entry", node, indices=as_vector), "values")
        array = self._bodies.addresses.scratch(node, label, Home.SHARED, dimensions(node.data))
        self._bodies.readers[node] = lambda _, indices, kind: array.at(*indices, kind=kind)

    def _place(self, job: Job, point: Point) -> Term:
        kind = point.kind(job.indices)
        if job.target.op == "memory":
            return self._bodies.addresses.of(job.target, point.indices, kind)
        indices = [point.indices[axis] for axis in job.indices]
        return self._bodies.readers[job.target](job.target, indices, kind)

    def _clear_arrays(self) -> None:
        for indices in dict.fromkeys(job.indices for job in self._in_arrays):
            with ExitStack() as loops:
                point = Point()
                for axis, label in zip(indices, _LABELS[len(indices) - 1 :: -1], strict=True):
                    has_lanes = self._has_lanes and axis == self._inner
                    point = loops.enter_context(self._bodies.along(label, axis, point, has_lanes))
                for job in self._in_arrays:
                    if job.indices == indices:
                        self._code.store(self._place(job, point), 0.0)

    def _rows(self, rows: Sequence[_Row]) -> None:
        kind = Kind.LANES if self._has_lanes else Kind.REAL
        for row in rows:
            self._bodies.evaluate(self._roots, row.point, row.known, is_kept=lambda _: True)
            for job in self._in_registers:
                label = self._label(job) + ("_lanes" if self._has_lanes else "")
                start, turns = _STARTS[_kind(job)], self._turns(job, len(rows))
                row.totals[job] = self._code.mutable(label, start, kind, turns)
                if _kind(job) != "sum":
                    row.flaws[job] = self._code.mutable("flaw", 0.0, kind)
        for point, is_masked in self._inner_loops(rows):
            self._body(rows, point, is_masked)
        self._finish(rows)

    def _turns(self, job: Job, rows: int) -> int:
        """A pass with few sums would wait on its own additions, so each is kept in parts."""
        room = self._machine.most_totals // (rows * len(self._in_registers))
        is_busy = rows > 1 or self._machine.is_interleaved and len(self._jobs) > 1
        return max(1, min(room, _MOST_TURNS)) if _kind(job) == "sum" and not is_busy else 1

    def _label(self, job: Job) -> str:
        return self._bodies.label(job.target, "total")

    def _inner_loops(self, rows: Sequence[_Row]) -> Iterator[tuple[Point, bool]]:
        """A triangle's rows are whole registers below the diagonal, and then masked ones."""
        if not self._nest.is_triangular:
            with self._bodies.along(_LABELS[0], self._inner, Point(), self._has_lanes) as point:
                yield point, False
            return
        first = rows[0].point.indices[self._outer[-1]]
        width = LANES if self._has_lanes else term(1)
        corner = first - first % width
        lanes = self._inner if self._has_lanes else None
        with self._code.loop(_LABELS[0], 0, corner, width) as index:
            yield Point({self._inner: index}, lanes, is_off_diagonal=True), False
        # Rows come in powers of two, so those taken at once reach only so far past the corner.
        with self._code.loop("past", 0, len(rows), width) as past:
            yield Point({self._inner: corner + past}, lanes), True

    def _body(self, rows: Sequence[_Row], inner: Point, is_masked: bool) -> None:
        """Everything is read before anything is written."""
        code, shared = self._code, dict[Value, Term]()
        if len(rows) > 1:
            self._bodies.evaluate(self._roots, inner, shared, is_kept=lambda _: True)

        has_stores = any(not job.reduction for job in self._jobs)

        def is_overwritten(node: Value) -> bool:
            return node.op == "memory" and has_stores and len(self._jobs) > 1

        def masked(job: Job, point: Point, new: Term, old: Term | float) -> Term:
            if not self._nest.is_triangular:
                return point.live(new, old)
            # What is stored above the diagonal is not read, and need only stay inside the matrix.
            diagonal = (point if job.reduction else rows[-1].point).indices[self._outer[-1]]
            stop = diagonal if job in self._in_arrays else diagonal + 1
            return select(point.is_before(self._inner, stop), new, old) if is_masked else new

        gathered: dict[Job, Term] = {}
        writes: list[tuple[Term, Term]] = []
        for row in rows:
            point = replace(inner, indices={**row.point.indices, **inner.indices})
            known = ChainMap({}, row.known, shared)
            self._bodies.evaluate(self._roots, point, known, is_overwritten)
            for job in self._jobs:
                found = known[job.body]
                if job in self._in_registers:
                    total = row.totals[job]
                    code.store(total, masked(job, point, self._joined(job, total, found), total))
                    if flaw := row.flaws.get(job):
                        code.store(flaw, masked(job, point, _if_nan(found, flaw), flaw))
                elif job in self._in_arrays:
                    total = gathered.get(job, term(0.0))
                    new = masked(job, point, _term_by_term(total, found), total)
                    gathered[job] = code.let(self._label(job), new)
                else:
                    writes.append((self._place(job, point), masked(job, point, found, 0.0)))
        # The rows are added up first, so that they do not wait for the rows above them.
        writes += [(p := self._place(job, point), p + total) for job, total in gathered.items()]
        for place, new in writes:
            code.store(place, new)

    def _joined(self, job: Job, total: Term, found: Term) -> Term:
        if _kind(job) == "sum":
            return _term_by_term(total, found) if self._outer else total + found
        is_further = compare(found, ">" if _kind(job) == "largest" else "<", total)
        return select(is_further, found, total)

    def _whole(self, job: Job, row: _Row, rows: int) -> Term:
        total = row.totals[job]
        if job in row.flaws:
            return _if_nan(row.flaws[job], total)
        return Term("whole", total.kind, (total,)) if self._turns(job, rows) > 1 else total

    def _finish(self, rows: Sequence[_Row]) -> None:
        """Sums of the regressor alone are folded apart, so that they do not wait for the others."""
        groups: dict[tuple[str, bool], list[Job]] = {}
        for job in self._in_registers:
            groups.setdefault((_kind(job), is_signal(job.body)), []).append(job)
        for (kind, _), jobs in groups.items():
            pairs = [(job, row) for job in jobs for row in rows]
            totals: Sequence[Term] = [self._whole(job, row, len(rows)) for job, row in pairs]
            if self._has_lanes:
                totals = self._code.fold(kind, [self._label(job) for job, _ in pairs], totals)
            for index, job in enumerate(jobs):
                self._keep(job, rows, totals[index * len(rows) : (index + 1) * len(rows)])

    def _keep(self, job: Job, rows: Sequence[_Row], totals: Sequence[Term]) -> None:
        if job.target.op == "reduce":
            (self._bodies.scalars[job.target],) = totals
        elif len(rows) > 1 and self._machine.joins_rows and job.indices[-1] == self._outer[-1]:
            joined = Term("joined", Kind.LANES, tuple(totals))
            self._code.store(self._place(job, rows[0].point), joined)
        else:
            for row, total in zip(rows, totals, strict=True):
                self._code.store(self._place(job, row.point), total)


def _kind(job: Job) -> str:
    assert job.reduction is not None
    return job.reduction.kind


def _if_nan(tested: Term, otherwise: Term) -> Term:
    return select(compare(tested, "!=", tested), tested, otherwise)


def _term_by_term(total: Term, found: Term) -> Term:
    """Each product is then one instruction with its addition."""
    if found.op not in ("add", "sub"):
        return total + found
    return arithmetic(found.op, _term_by_term(total, found.args[0]), found.args[1])
