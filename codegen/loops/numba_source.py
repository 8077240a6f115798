"""The Numba target: a module with a filter's routines, on the support code of a stream."""

import math
from dataclasses import replace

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
# Bounds on the time to compile: the bulk of a step with its loops written out, and the bulk past
# which a filter has only its general routines.
_MOST_WRITTEN_OUT, _BULKY = 5000, 800
_ONE_OUTPUT = Framing()


def numba_source(kernel: Kernel, command: str, *, optimise: bool = True) -> str:
    """Without `optimise` the module runs the plain kernel, which the fast one is tested against."""
    memory = Memory(kernel)
    module = PythonModule(kernel, memory)
    choose = schedules.single if optimise else schedules.plain
    single = choose(kernel)
    is_bulky = schedules.bulk(single) > _BULKY
    copies = 1 if is_bulky else _MOST_WRITTEN_OUT // max(schedules.bulk(single), 1)

    def printed(
        name: str,
        schedule: Schedule,
        framing: Framing = _ONE_OUTPUT,
        number: str = "",
        machine: Machine = schedules.NUMBA_BY_ROWS if is_bulky else schedules.NUMBA,
    ) -> str:
        framing = replace(framing, refines_roots=optimise and waits_for_divider(schedule))
        statements = routine(schedule, memory, machine, framing)
        module.add(f"_{name}{number}", _PURPOSES[name], statements)
        is_sized, has_rows = (
            name not in _FOR_ANY_SIZE and not is_bulky,
            schedules.has_rows(schedule),
        )
        return f"Routine(_{name}{number}, {copies=}, {is_sized=}, {has_rows=})"

    fields = {
        "single": printed("single", single),
        "hold": printed("hold", choose(kernel, adapt=False)),
    }
    if optimise and schedules.overlaps_outputs(single) and not kernel.derivation.is_blind:
        fields["together"] = printed("together", single, Framing(Outputs.TOGETHER))
    if kernel.can_forecast:
        fields["foresee"] = printed("foresee", schedules.foreseeing(kernel))
        if optimise and not is_bulky and (forecasting := schedules.forecasting(kernel)):
            fields["forecasting"] = printed("forecasting", forecasting)
    choices = blocks(kernel) if optimise and not is_bulky else []
    lengths = [length.name for length in kernel.lengths]
    routines: dict[int, str] = {}
    described = []
    for block, most_registers in choices:
        fast, index = block.schedule, [choice.block for choice in choices].index(block)
        if index not in routines:
            framing = Framing(has_one_input=block.needs_one_input, has_copies=block.has_copies)
            routines[index] = printed("block", fast, framing, str(len(routines) + 1), block.machine)
        described.append(
            {
                "routine": routines[index],
                "least": LEAST_BLOCK,
                "samples": fast.samples,
                "lead": fast.lead,
                "lead_lengths": tuple(map(lengths.index, fast.lead_lengths)),
                "needs_one_input": block.needs_one_input,
                "most_registers": "math.inf" if most_registers == math.inf else most_registers,
                "has_copies": block.has_copies,
            }
        )
    return render(
        "numba.py.jinja",
        docstring=python_docstring(kernel, command, lowered_operations(kernel)),
        specification=specification_source(kernel),
        routines=module.routines,
        areas=module.areas(),
        lengths=len(kernel.lengths),
        fields=fields,
        blocks=described,
    )
