"""Writes a schedule as a routine of the loop form."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import reduce
from operator import add

from quatgrad.codegen.loops.form import matrices, tables, windows
from quatgrad.codegen.loops.form.addresses import Addresses, Machine, Memory
from quatgrad.codegen.loops.form.bodies import Bodies
from quatgrad.codegen.loops.form.nests import write_pass
from quatgrad.codegen.loops.form.statements import Code, Statement
from quatgrad.codegen.loops.form.terms import Kind, Size, call, compare, size, term
from quatgrad.codegen.loops.graph.effects import Effects, Schedule
from quatgrad.codegen.loops.graph.idling import idle
from quatgrad.codegen.loops.graph.passes import Pass, early_passes, final_passes, in_place
from quatgrad.codegen.loops.graph.values import Value, value
from quatgrad.derive.core.expression import walk


class Outputs(Enum):
    ONE = auto()  # which the caller chooses
    IN_TURN = auto()  # each over the whole stretch
    TOGETHER = auto()  # sample by sample, so that one works while another waits


@dataclass(frozen=True)
class Framing:
    """`is_one_sample` leaves out the loop over the samples. With `has_copies`, the regressor is
    read from shifted copies of the line."""

    outputs: Outputs = Outputs.ONE
    is_one_sample: bool = False
    has_one_input: bool = False
    has_copies: bool = False
    refines_roots: bool = False


def routine(
    schedule: Schedule, memory: Memory, machine: Machine, framing: Framing
) -> tuple[Statement, ...]:
    start, step, finish = map(in_place, schedule.sections)
    return _Routine(
        replace(schedule, start=start, step=step, finish=finish), memory, machine, framing
    ).write()


class _Routine:
    def __init__(
        self, schedule: Schedule, memory: Memory, machine: Machine, framing: Framing
    ) -> None:
        self._schedule, self._framing, self._code = schedule, framing, Code()
        advance = term(1) if framing.has_one_input else size(Size.ADVANCE)
        self._addresses = Addresses(memory, machine, advance, framing.refines_roots)
        graph = list(schedule.step.values())
        self._slides = windows.Slides(self._addresses, graph if schedule.is_streaming else [])
        self._rings = windows.Rings(self._addresses, (n for n in graph if n.op == "running"))

    def write(self) -> tuple[Statement, ...]:
        bodies = self._invariants()
        if self._schedule.lines:
            tables.derive_lines(bodies, self._schedule)
        if self._framing.has_copies:
            tables.copy_shifted(bodies, self._schedule)
        with self._each_output(Outputs.IN_TURN):
            self._stretch(bodies)
        return self._code.finished()

    @contextmanager
    def _each_output(self, when: Outputs) -> Iterator[None]:
        if self._framing.outputs is when:
            with self._code.each_output() as self._addresses.output:
                yield
        else:
            yield

    def _invariants(self) -> Bodies:
        """What depends on the parameters alone is computed first."""
        schedule = self._schedule
        roots = [root for section in schedule.sections for root in section.roots]
        roots += [*schedule.lines, *schedule.correlations]
        roots += [node.data.term for node in schedule.step.values() if node.op == "running"]

        def is_fixed(node: Value) -> bool:
            return node.is_invariant and not node.axes

        fixed = tuple(filter(is_fixed, walk(*roots, skip=is_fixed)))
        effects = Effects(advances=fixed, labels=schedule.step.labels)
        bodies = Bodies(self._code, self._addresses).entering(effects)
        for found in early_passes(effects, invariant=True):
            self._pass(bodies, found)
        self._prepare(bodies, *fixed)
        return bodies

    def _stretch(self, bodies: Bodies) -> None:
        code, schedule, addresses = self._code, self._schedule, self._addresses
        cells = self._cells()
        kept = {cell: addresses.of_memory(cell) for cell in cells if cell.data.key}
        addresses.cells = {c.data: code.mutable(c.data.label, kept.get(c, 0.0)) for c in cells}
        self._rings.declare(code)
        table = tables.Correlations(bodies, schedule) if schedule.correlations else None
        with self._each_output(Outputs.TOGETHER):
            self._rings.start(bodies)
            self._slides.copy(bodies, back=False)
            self._section(bodies, schedule.start)
        if self._framing.is_one_sample:
            self._step(bodies, table)
        else:
            with code.loop("n", 0, size(Size.COUNT), schedule.samples) as addresses.n:
                self._step(bodies, table)
        addresses.n = term(1) if self._framing.is_one_sample else size(Size.COUNT)
        with self._each_output(Outputs.TOGETHER):
            self._section(bodies, schedule.finish)
            self._slides.copy(bodies, back=True)
        for cell, place in kept.items():
            code.store(place, addresses.cells[cell.data])

    def _cells(self) -> list[Value]:
        """Those that stay in variables."""
        if not self._schedule.is_streaming or self._framing.outputs is Outputs.TOGETHER:
            return []
        found = [*self._rings.cells.values()]
        for section in self._schedule.sections:
            found += [*section.stores, *section.carried, *section.values()]
            found += [value("memory", data=p.data.mirror) for p in section.mirrors if not p.axes]
        return [*dict.fromkeys(node for node in found if node.op == "memory" and not node.axes)]

    def _step(self, bodies: Bodies, table: tables.Correlations | None) -> None:
        if table:
            table.fill(self._addresses.n)
        self._rings.turn(self._code, self._schedule.samples)
        with self._each_output(Outputs.TOGETHER):
            self._section(bodies, self._schedule.step)

    def _section(self, outer: Bodies, effects: Effects) -> None:
        bodies = outer.entering(effects)
        for found in early_passes(effects):
            self._pass(bodies, found)
        final = final_passes(effects)
        self._prepare(
            bodies, *effects.stores.values(), *effects.advances, *effects.factors.values()
        )
        self._prepare(bodies, *(job.body for found in final for job in found.jobs))
        for place, new in effects.stores.items():
            if not place.axes:
                self._code.store(self._addresses.of(place, {}, Kind.REAL), bodies.scalars[new])
        matrices.rescale(bodies, effects.factors)
        for found in final:
            self._last_pass(bodies, found)
        matrices.mirror(bodies, effects.mirrors)

    def _last_pass(self, bodies: Bodies, found: Pass) -> None:
        resting = idle(found) if self._addresses.machine.skips_updates else None
        if resting is None:
            write_pass(bodies, found)
            return
        sizes = (call("function", bodies.scalars[gain], name="abs") for gain in resting.gains)
        activity = self._code.let("activity", reduce(add, sizes))
        with self._code.when(compare(activity, "!=", 0.0)):
            write_pass(bodies, found)
        if resting.shorter.jobs:
            self._prepare(bodies, *(job.body for job in resting.shorter.jobs))
            with self._code.when(compare(activity, "==", 0.0)):
                write_pass(bodies, resting.shorter)

    def _pass(self, bodies: Bodies, found: Pass) -> None:
        self._prepare(bodies, *(job.body for job in found.jobs))
        write_pass(bodies, found)

    def _prepare(self, bodies: Bodies, *roots: Value) -> None:
        """Computes what the roots need that has no axes. Their passes have been written."""

        def is_done(node: Value) -> bool:
            return node in bodies.scalars or node in bodies.readers

        for node in walk(*roots, skip=is_done):
            if node.axes or is_done(node):
                continue
            match node.op:
                case "window" if node in self._slides:
                    self._slides.push(bodies, node)
                case "window":
                    windows.push(bodies, node)
                case "running":
                    self._rings.add(bodies, node)
                case "slid":
                    windows.slide_square(bodies, node)
                case "solution":
                    matrices.solve(bodies, node)
                case _:
                    bodies.scalar(node)
