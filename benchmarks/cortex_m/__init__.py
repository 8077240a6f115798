"""Generated C beside CMSIS-DSP on a Cortex-M4F: instructions in QEMU, which are not cycles.

CMSIS_DSP names a copy of CMSIS-DSP's source, which the project does not distribute.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.cortex_m import board
from benchmarks.timing import print_table
from quatgrad.codegen.targets import generate

CMSIS = Path(os.environ.get("CMSIS_DSP", board.HERE.parents[2] / "shared/speed/cortex_m/cmsis"))
SAMPLES = 2048
# By filter, CMSIS-DSP's name for it and a step that both converge with.
PEERS = {"lms": ("lms", 0.004), "nlms": ("lms_norm", 0.5)}
PROGRAM = """
#include <string.h>
#include "dsp/filtering_functions.h"
#include "filter.h"

enum { BLOCK = 64 };
static float x[SAMPLES], d[SAMPLES], y[SAMPLES], e[SAMPLES];
static float weights[FILTER_TAPS], line[FILTER_TAPS + BLOCK];
static filter_state ours;
static arm_PEER_instance_f32 theirs;

#define MEASURE(size, start, call) \\
    memset(weights, 0, sizeof weights), start, instructions(); \\
    for (int n = 0; n < SAMPLES; n += size) \\
        call; \\
    print_word(instructions()), print_word(((uint32_t *)(void *)y)[SAMPLES - 1])
#define OURS (filter_init(&ours), filter_set_mu(&ours, MU))
#define THEIRS(size) arm_PEER_init_f32(&theirs, FILTER_TAPS, weights, line, MU, size)
#define SIGNALS x + n, d + n, y + n, e + n

void program(void)
{
    uint32_t bits = 2463534242;
    for (int n = 0; n < SAMPLES; n++) {
        bits ^= bits << 13, bits ^= bits >> 17, bits ^= bits << 5;
        x[n] = (float)(bits >> 8) / (1 << 23) - 1;
        d[n] = x[n] - (n ? x[n - 1] / 2 : 0);
    }
    MEASURE(BLOCK, OURS, filter_block(&ours, SIGNALS, BLOCK));
    MEASURE(BLOCK, THEIRS(BLOCK), arm_PEER_f32(&theirs, SIGNALS, BLOCK));
    MEASURE(1, OURS, filter_step(&ours, SIGNALS));
    MEASURE(1, THEIRS(1), arm_PEER_f32(&theirs, SIGNALS, 1));
    print_word(sizeof ours);
}
"""


class Counts(NamedTuple):
    """Instructions for each sample, and the bytes of the filter's state."""

    block: float
    peer_block: float
    step: float
    peer_step: float
    state: int


def _peer(cmsis: Path, name: str) -> tuple[list[str], list[Path]]:
    """The compiler's options, and the sources."""
    options = ["-D__GNUC_PYTHON__", f"-I{cmsis / 'Include'}", f"-I{cmsis / 'PrivateInclude'}"]
    folder = cmsis / "Source" / "FilteringFunctions"
    return options, [folder / f"arm_{PEERS[name][0]}{end}_f32.c" for end in ("", "_init")]


def counted(folder: Path, cmsis: Path, name: str, taps: int, style: str = "fast") -> Counts:
    generate(name, "c", folder / "filter.c", style=style)
    (peer, step), (options, sources) = PEERS[name], _peer(cmsis, name)
    macros = [f"-DFILTER_TAPS={taps}", f"-DSAMPLES={SAMPLES}", f"-DMU={step}f"]
    program = PROGRAM.replace("PEER", peer)
    *words, state = board.words_printed(folder, program, *options, *macros, "filter.c", *sources)
    last_outputs = np.array(words[1::2], np.uint32).view(np.float32)
    np.testing.assert_allclose(last_outputs, last_outputs[0], atol=0.01)
    return Counts(*(count / SAMPLES for count in words[::2]), state)


def instruction_rows(folder):
    for name in PEERS:
        for taps in (4, 5, 8, 16, 31, 64, 256):
            c = counted(folder, CMSIS, name, taps)
            blocks = c.block, c.peer_block, c.peer_block / c.block
            yield name, taps, *blocks, c.step, c.peer_step, c.peer_step / c.step


def memory_rows(folder, taps=16):
    for name in PEERS:
        options, sources = _peer(CMSIS, name)
        theirs = sum(board.flash_bytes(folder, *options, source) for source in sources)
        for style in ("plain", "fast"):
            beyond = counted(folder, CMSIS, name, taps, style).state - 2 * 4 * taps
            source = board.flash_bytes(folder, "filter.c")
            in_header = ["-fkeep-inline-functions"] if style == "plain" else []
            whole = board.flash_bytes(folder, *in_header, "filter.c")
            yield name, style, source, whole, theirs, beyond


def main() -> None:
    if not board.is_installed() or not CMSIS.is_dir():
        print(f"\ncortex_m needs arm-none-eabi-gcc, qemu-system-arm and CMSIS-DSP in {CMSIS}")
        return
    with TemporaryDirectory() as temporary:
        header = ["filter", "taps", "block", "CMSIS-DSP", "ratio", "step", "CMSIS-DSP", "ratio"]
        print_table("Instructions per sample, -O2", header, instruction_rows(Path(temporary)))
        header = ["filter", "style", "source", "with every function", "CMSIS-DSP", "further RAM"]
        print_table("Bytes at 16 taps, -O2", header, memory_rows(Path(temporary)))
