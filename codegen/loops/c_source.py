"""The C target: a C99 header and source, in the fast style or the plain one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from quatgrad.codegen.description import MARK, heading
from quatgrad.codegen.kernel import Kernel, Parameter
from quatgrad.codegen.loops.form.addresses import Memory, extent
from quatgrad.codegen.loops.form.routines import Framing, routine
from quatgrad.codegen.loops.form.statements import Fold, Statement, Store, flattened, terms_of
from quatgrad.codegen.loops.form.terms import Home, Kind, term
from quatgrad.codegen.loops.form.weights import weight_copies, weight_count
from quatgrad.codegen.loops.graph.counts import lowered_operations
from quatgrad.codegen.loops.graph.effects import Schedule
from quatgrad.codegen.loops.graph.lowering import places
from quatgrad.codegen.loops.printers.c_printer import CPrinter, Members, function_name, real_literal
from quatgrad.codegen.loops.rewrites import schedules
from quatgrad.codegen.loops.rewrites.blocks import LEAST_BLOCK, c_block
from quatgrad.codegen.naming import Names, identifier
from quatgrad.codegen.rendering import render
from quatgrad.errors import InputError
from quatgrad.generated.support.interface import MOST_ENTRIES, MOST_LENGTH, RUNAWAY

STYLES = ("fast", "plain")
# The ends of the header's own macros.
_MACROS = """H TAPS INPUTS OUTPUTS DOUBLE CHUNK UNDO LANES AHEAD INCREMENTS PARTS WEIGHTS LENGTH
    PADDED PLANE PASTE LINKED LARGEST INLINE BLOCKS OK DIVERGED BAD_PARAMETER"""
_ONE_SAMPLE = Framing(is_one_sample=True)


@dataclass(frozen=True)
class Setter:
    """The names under which a parameter is set. Per-tap ones are counted by `row`."""

    parameter: Parameter
    name: str
    per_tap_name: str
    row: int


class _Routine(NamedTuple):
    lines: list[str]
    # The usual arguments that it has no use for.
    unused: list[str]
    is_compound: bool


def setters(kernel: Kernel) -> list[Setter]:
    names = Names(["weights"])
    plain_names = [names(p, p.keyword) for p in kernel.parameters]
    return [
        Setter(
            parameter,
            name,
            names(name, f"{name}_per_tap") if parameter.per_tap else "",
            sum(earlier.per_tap for earlier in kernel.parameters[:index]),
        )
        for index, (parameter, name) in enumerate(zip(kernel.parameters, plain_names, strict=True))
    ]


def length_macros(kernel: Kernel) -> dict[str, str]:
    """By keyword, the end of the macro that sets each further length."""
    names = Names(_MACROS.split())
    return {n.keyword: names(n, identifier(n.keyword).upper()) for n in kernel.lengths}


def c_files(
    kernel: Kernel, path: Path, command: str, *, optimise: bool = True, style: str = "fast"
) -> dict[Path, str]:
    """The header and the source. Their public names start with the stem of `path`."""
    if style not in STYLES:
        raise InputError(f"unknown style `{style}`; choose from {', '.join(STYLES)}")
    header = path.with_suffix(".h")
    source = path.with_suffix(".c") if path.suffix.lower() == ".h" else path
    if re.search(r"""["'\\]|\?\?""", header.name) or not header.name.isprintable():
        raise InputError(f"C cannot include a file called {header.name}; choose a plainer name")
    files = _Files(kernel, identifier(path.stem), is_plain=style == "plain")
    context = files.plain() if style == "plain" else files.fast(optimise)
    context |= files.common()
    context["comment"] = list(map(_commented, heading(kernel, command, lowered_operations(kernel))))
    context["header"] = header.name
    return {
        header: render("header.h.jinja", **context),
        source: render(f"{style}.c.jinja", **context),
    }


def _commented(line: str) -> str:
    """Nothing in it can open or close a comment, or be a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", f" * {line}").rstrip(" \\")


def _homes_written(statement: Statement) -> set[Home]:
    places = (inner.place for inner in flattened([statement]) if isinstance(inner, Store))
    return {place.data.array.home for place in places if place.op == "load"}


class _Files:
    """What the templates are given. `common` comes last, when the routines' needs are known."""

    def __init__(self, kernel: Kernel, name: str, *, is_plain: bool) -> None:
        self._kernel, self._name, self._is_plain = kernel, name, is_plain
        self._memory, self._members = Memory(kernel), Members()
        self._machine = schedules.PLAIN_C if is_plain else schedules.C
        macros = length_macros(kernel)
        self._lengths = {n.name: f"{name.upper()}_{macros[n.keyword]}" for n in kernel.lengths}
        self._statements: list[Statement] = []
        for array in self._memory.arrays:  # The filter's own names have the first choice.
            self._members.name(array)

    def _printer(self, prefix: str = "") -> CPrinter:
        return CPrinter(self._members, self._lengths, pads=not self._is_plain, prefix=prefix)

    def _printed(self, statements: Sequence[Statement], prefix: str = "") -> _Routine:
        self._statements += statements
        arrays = {node.data.array for node in terms_of(statements) if node.op == "load"}
        used = {self._members.path(array).partition("->")[0] for array in arrays}
        arguments = ("f", "own", "xs", "ds", "ys", "es")
        unused = [argument for argument in arguments if argument not in used]
        return _Routine(self._printer(prefix).lines(statements), unused, len(statements) > 1)

    def _routine(self, schedule: Schedule, framing: Framing = _ONE_SAMPLE) -> _Routine:
        return self._printed(routine(schedule, self._memory, self._machine, framing))

    def plain(self) -> dict[str, Any]:
        """Holding has a routine of its own only if it must keep some memory moving."""
        context = {"block": None, "foresee": None, "hold": None}
        adapt, hold = (schedules.stepwise(self._kernel, adapt=flag) for flag in (True, False))
        statements = routine(adapt, self._memory, self._machine, _ONE_SAMPLE)
        first = list(takewhile(lambda s: Home.KEPT not in _homes_written(s), statements))
        is_y_late = any(Home.SIGNAL in _homes_written(s) for s in statements[len(first) :])
        if is_y_late or not schedules.only_responds(self._kernel):
            return context | {"adapt": self._printed(statements), "hold": self._routine(hold)}
        printed, place = self._printed(statements), len(self._printer().lines(first))
        printed.lines[place:place] = ["if (!adapts)", "    return;"]
        return context | {"adapt": printed}

    def fast(self, optimise: bool) -> dict[str, Any]:
        kernel, choose = self._kernel, schedules.single if optimise else schedules.plain
        context: dict[str, Any] = {
            "one": self._routine(schedules.stepwise(kernel)),
            "single": self._routine(choose(kernel), Framing()),
            "hold": self._routine(choose(kernel, adapt=False), Framing()),
            "foresee": self._routine(schedules.foreseeing(kernel)) if kernel.can_forecast else None,
            "block": None,
            "widest": schedules.C_WIDEST,
            "least_block": LEAST_BLOCK,
        }
        others = set(self._memory.arrays)
        if optimise and (block := c_block(kernel)):
            schedule = block.schedule
            lead = sum(map(extent, schedule.lead_lengths), term(schedule.lead))
            context["block"] = {
                "routine": self._routine(schedule, Framing(has_one_input=block.needs_one_input)),
                "samples": schedule.samples,
                "lead": self._printer().text(lead),
                "needs_one_input": block.needs_one_input,
                # A table of correlations costs more than it saves, one lag at a time.
                "needs_lanes": bool(schedule.correlations),
                "arrays": [array for array in self._memory.arrays if array not in others],
            }
        return context

    def _planes(self) -> Iterator[tuple[str, str]]:
        """Each plane of an output's state, and how many numbers it has if it is an array."""
        for key, array in self._memory.state.items():
            axes = self._memory.axes[key]
            count = extent(axes[0].extent) if len(axes) == 1 else array.size
            for plane in range(array.planes):
                member = self._members.name(array) + (f"[{plane}]" if array.planes > 1 else "")
                yield member, self._printer().text(count) if axes else ""

    def _starts(self) -> Mapping[str, _Routine | None]:
        fixed, tunable = schedules.starting(self._kernel)
        starts = {"start": fixed, "tunable_start": tunable}
        return {name: self._routine(s) if s.step.stores else None for name, s in starts.items()}

    def common(self) -> dict[str, Any]:
        kernel, memory = self._kernel, self._memory
        weights, is_matrix = places(kernel, kernel.stored[0]), not kernel.stored[0].per_tap
        prefix = f"{self._name.upper()}_"
        copies = {
            name: self._printed(
                weight_copies(memory, weights, is_matrix=is_matrix, inwards=inwards), prefix
            )
            for name, inwards in (("get_weights", False), ("set_weights", True))
        }
        starts, outside = self._starts(), self._printer(prefix)
        found = list(terms_of(self._statements))
        calls = [node for node in found if node.op in ("function", "power", "angle")]
        folds = {s.kind for s in flattened(self._statements) if isinstance(s, Fold)}
        matrices = {array for array in memory.arrays if len(array.dimensions) > 1}
        return {
            **starts,
            **copies,
            "kernel": kernel,
            "name": self._name,
            "is_plain": self._is_plain,
            "is_blind": kernel.derivation.is_blind,
            "setters": setters(kernel),
            "settings": {k: self._members.path(array) for k, array in memory.settings.items()},
            "lengths": [(self._lengths[n.name], n.default) for n in kernel.lengths],
            "planes": list(self._planes()),
            "kept": [array for array in memory.arrays if array.home is Home.KEPT],
            "others": [array for array in memory.arrays if array.home is not Home.KEPT],
            "declared": outside.declaration,
            "matrix_sizes": sorted({outside.text(array.size) for array in matrices}),
            "weight_count": outside.text(weight_count(weights)),
            "used": {node.op for node in found} | folds | set(map(function_name, calls)),
            "lane_functions": sorted(
                {(function_name(n), len(n.args)) for n in calls if n.kind is Kind.LANES}
            ),
            "mark": MARK,
            "literal": real_literal,
            "runaway": RUNAWAY,
            "most_entries": MOST_ENTRIES,
            "most_length": MOST_LENGTH,
        }
