"""The Numba target: a module with a filter's routines, on the support code of a stream."""

import math
from dataclasses import replace
from typing import Any

from quatgrad.codegen.arrays.numpy_source import specification_source
from quatgrad.codegen.kernel import Kernel
from quatgrad.codegen.loops.form.addresses import Machine, Memory
from quatgrad.codegen.loops.form.routines import Framing, Outputs, routine
from quatgrad.codegen.loops.graph.counts import lowered_operations
from quatgrad.codegen.loops.graph.effects import Schedule
from quatgrad.codegen.loops.printers.python_printer import PythonModule
from quatgrad.codegen.loops.rewrites import schedules
from quatgrad.codegen.loops.rewrites.blocks import LEAST_BLOCK, blocks
from quatgrad.codegen.loops.rewrites.costs import waits_for_divider
from quatgrad.codegen.rendering import python_docstring, render

_PURPOSES = {
    "single": "Filters and adapts, sample by sample.",
    "hold": "Filters without adapting.",
    "together": "As `_single`, for all outputs at once.",
    "block": "As `_single`, but faster, on a long stretch with one value of each parameter.",
    "foresee": "Makes one forecast.",
    "forecasting": "As `_single`, with the forecast of each sample before.",
}
# These take few samples at a time, or seldom run, so they would not repay compiling for each size.
_FOR_ANY_SIZE = ("single", "hold", "foresee")
# Past this bulk a filter has only those routines, each as compact as can be, to compile in time.
_BULKY = 800
# The bulk of a step with its loops written out. One of several outputs or samples spills sooner.
_MOST_WRITTEN_OUT, _MOST_CROWDED = 5000, 450
_ONE_OUTPUT = Framing()


def numba_source(kernel: Kernel, command: str, *, optimise: bool = True) -> str:
    """Without `optimise` the module runs the plain kernel, which the fast one is tested against."""
    choose = schedules.single if optimise else schedules.plain
    single = choose(kernel)
    writer = _Writer(kernel, schedules.bulk(single), optimise)
    has_more = optimise and not writer.is_bulky
    fields = {
        "single": writer.routine("single", single),
        "hold": writer.routine("hold", choose(kernel, adapt=False)),
    }
    if has_more and schedules.overlaps_outputs(single) and not kernel.derivation.is_blind:
        fields["together"] = writer.routine("together", single, Framing(Outputs.TOGETHER))
    if kernel.can_forecast:
        fields["foresee"] = writer.routine("foresee", schedules.foreseeing(kernel))
        if has_more and (forecasting := schedules.forecasting(kernel)):
            fields["forecasting"] = writer.routine("forecasting", forecasting)
    described = writer.blocks() if has_more else []
    return render(
        "numba.py.jinja",
        docstring=python_docstring(kernel, command, lowered_operations(kernel)),
        specification=specification_source(kernel),
        routines=writer.module.routines,
        areas=writer.module.areas(),
        lengths=len(kernel.lengths),
        fields=fields,
        blocks=described,
    )


class _Writer:
    """Adds routines to a module, and gives the source that describes each to a stream."""

    def __init__(self, kernel: Kernel, bulk: int, optimise: bool) -> None:
        self._kernel, self._optimise = kernel, optimise
        self._memory = Memory(kernel)
        self.module = PythonModule(kernel, self._memory)
        self.is_bulky = bulk > _BULKY

    def routine(
        self,
        name: str,
        schedule: Schedule,
        framing: Framing = _ONE_OUTPUT,
        machine: Machine = schedules.NUMBA,
        number: str = "",
    ) -> str:
        framing = replace(framing, refines_roots=self._optimise and waits_for_divider(schedule))
        machine = replace(machine, most_rows=1) if self.is_bulky else machine
        statements = routine(schedule, self._memory, machine, framing)
        self.module.add(f"_{name}{number}", _PURPOSES[name], statements)
        repeats, is_sized = self._repeats(schedule, framing), name not in _FOR_ANY_SIZE
        has_rows = schedules.has_rows(schedule)
        return f"Routine(_{name}{number}, {repeats=}, {is_sized=}, {has_rows=})"

    def _repeats(self, schedule: Schedule, framing: Framing) -> int:
        """Looking ahead in shifted copies takes too many addresses to repay a last register."""
        if self.is_bulky or framing.has_copies and schedule.samples > 1:
            return 1
        is_crowded = framing.outputs is Outputs.TOGETHER or schedule.samples > 1
        room = _MOST_CROWDED if is_crowded else _MOST_WRITTEN_OUT
        return max(2, room // max(schedules.bulk(schedule), 1))

    def blocks(self) -> list[dict[str, Any]]:
        choices, lengths = blocks(self._kernel), [length.name for length in self._kernel.lengths]
        routines: dict[int, str] = {}
        described = []
        for block, most in choices:
            fast, first = block.schedule, [choice.block for choice in choices].index(block)
            if first not in routines:
                framing = Framing(has_one_input=block.needs_one_input, has_copies=block.has_copies)
                number = str(len(routines) + 1)
                routines[first] = self.routine("block", fast, framing, block.machine, number)
            described.append(
                {
                    "routine": routines[first],
                    "least": LEAST_BLOCK,
                    "samples": fast.samples,
                    "lead": fast.lead,
                    "lead_lengths": tuple(map(lengths.index, fast.lead_lengths)),
                    "needs_one_input": block.needs_one_input,
                    "most_registers": "math.inf" if most == math.inf else most,
                    "has_copies": block.has_copies,
                }
            )
        return described
