"""The C runs on a Cortex-M4F, in QEMU. Its counts of instructions are exact, unlike times."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from quatgrad import generate
from quatgrad.runtime.designs import Design

PROGRAM = """
#include <string.h>
#include "filter.h"
static const float x[] = {%s}, d[] = {%s};
static float y[sizeof d / 4], e[sizeof d / 4];
static filter_state f;
void program(void)
{
    const int samples = sizeof d / 4 / FILTER_PARTS, half = samples / 2 * FILTER_PARTS;
    filter_init(&f);
    filter_block(&f, x, d, y, e, samples / 2);
    for (int at = half; at < samples * FILTER_PARTS; at += FILTER_PARTS)
        filter_step(&f, x + at, d + at, y + at, e + at);
    for (int at = 0; at < samples * FILTER_PARTS; at++) {
        uint32_t word;
        memcpy(&word, y + at, 4);
        print_word(word);
    }
}
"""


@pytest.fixture
def cortex_m(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3])
    suite = importlib.import_module("benchmarks.cortex_m")
    if not suite.board.is_installed():
        pytest.skip("needs arm-none-eabi-gcc and qemu-system-arm")
    return suite


@pytest.mark.parametrize(("name", "style"), [("nlms", "fast"), ("nlms", "plain"), ("crls", "fast")])
def test_it_gives_what_numpy_gives_across_gaps(cortex_m, tmp_path, name, style):
    spec = Design(name).specification
    x, noise = np.random.default_rng(0).normal(size=(2, 200, spec.parts)).astype(np.float32)
    d = x / 2 + noise / 10
    x[30] = d[150] = np.nan
    generate(name, "c", tmp_path / "filter.c", style=style)
    numbers = (", ".join(f"{v:.9e}f" for v in a.ravel()).replace("nanf", "0.f / 0") for a in (x, d))
    program = PROGRAM % tuple(numbers)
    words = cortex_m.board.words_printed(tmp_path, program, "-DFILTER_TAPS=11", "filter.c")
    found = spec.numbers(np.array(words, np.uint32).view(np.float32).reshape(x.shape))
    wanted, _, _ = Design(name).module("numpy").run(spec.numbers(x), spec.numbers(d), 11)
    np.testing.assert_allclose(found, wanted, atol=2e-3)


@pytest.mark.parametrize(("name", "taps"), [("lms", 4), ("nlms", 5), ("nlms", 67)])
def test_it_takes_no_more_instructions_than_cmsis(cortex_m, shared, tmp_path, name, taps):
    counts = cortex_m.counted(tmp_path, shared / "speed/cortex_m/cmsis", name, taps)
    assert counts.block <= counts.peer_block
    assert counts.step <= counts.peer_step


def test_the_plain_style_takes_at_most_twice_the_flash_of_cmsis(cortex_m, tmp_path):
    generate("nlms", "c", tmp_path / "filter.c", style="plain")
    assert cortex_m.board.flash_bytes(tmp_path, "filter.c") <= 2 * 320
