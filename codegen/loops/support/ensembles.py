"""A filter for Monte Carlo: the same routines, with one run in each lane of every number."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from quatgrad.codegen.loops.support.areas import TARGET, Placement, Sizes, further_lengths
from quatgrad.codegen.loops.support.builds import Build
from quatgrad.codegen.loops.support.compiling import compiled_routine
from quatgrad.codegen.loops.support.frames import Frame, Printed
from quatgrad.generated.support.interface import Array, Layout, Specification

RUNS = 16


class Ensemble:
    """Every array is made of rows that hold one number for each of RUNS runs.

    A routine is the C function f(sizes, memory, line, d, y, e, distance, count), for at most
    `chunk` samples. `line` points at the newest entry of the first regressor, and lane l of sample
    n is entry n * advance - l. One regressor past the last may be read, and is not used.

    "adapt" writes y, e, and the squared distance of the weights from their target before each
    update. "respond" writes y alone, with d = 0 and nothing adapting. Between calls the state may
    be read and changed.
    """

    def __init__(
        self,
        spec: Specification,
        printed: Printed,
        routines: Mapping[str, Callable[[Frame], None]],
        taps: int,
        inputs: int,
        outputs: int,
        parameters: Mapping[str, Any],
        *,
        advance: int,
        chunk: int,
    ) -> None:
        self._spec, self._printed, self._routines = spec, printed, routines
        chosen = spec.settings(parameters, taps, inputs)
        state = spec.unpacked({}, Layout(taps, (inputs,), (outputs,), np.float64), chosen)
        lengths = further_lengths(spec, chosen)
        sizes = Sizes(taps, inputs, outputs, taps * inputs, advance, chunk, 1, lengths=lengths)
        self.sizes = np.array(sizes.flat(), np.int64)
        self._placement = Placement(printed.areas, sizes)
        self.rows = int(self._placement.total)
        self.first = np.zeros(self.rows)
        self._placement.set(self.first, spec, chosen)
        for key in spec.stored:
            view = self._placement.stored(self.first, spec, key)
            view[...] = state[key].reshape(view.shape)

    def start(self, memory: Array) -> None:
        """Puts the parameters and the starting state in memory of the shape (..., rows, RUNS)."""
        memory[...] = self.first[:, None]

    def rows_of(self, key: str) -> Array:
        """(outputs, blocks, lanes, parts). A matrix has blocks and lanes for its columns too.

        Lanes run tap by tap, and then channel by channel.
        """
        like = "w" if key == TARGET else key
        rows = self._placement.stored(np.arange(self.rows), self._spec, key, like)
        rows = rows.transpose(0, 1, 3, 2, 4, 6, 5, 7)
        outputs, blocks, taps, channels, column_blocks, *_, parts = rows.shape
        columns = (column_blocks, -1) if self._spec.stored[like].columns else ()
        return rows.reshape(outputs, blocks, taps * channels, *columns, parts)

    def target_rows(self) -> Array:
        return self.rows_of(TARGET)

    def address(self, name: str) -> int:
        build = Build("float64", runs=RUNS)
        return int(compiled_routine(self._routines[name], self._printed, build).address)
