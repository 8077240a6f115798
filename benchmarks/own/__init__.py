"""Filters that were not shipped, through `Filter` and `simulate`, beside plain loops."""

from statistics import geometric_mean

import numpy as np

import quatgrad
from benchmarks.own import hypercomplex, real  # noqa: F401
from benchmarks.own.registry import OWN
from benchmarks.timing import best_times, print_table

LENGTHS = (5, 17, 257)
RUNS, RUN_LENGTH = 512, 2000


def signals(parts, samples):
    x, noise = np.random.default_rng(0).normal(size=(2, samples, parts)) / np.sqrt(parts)
    pair = x, 0.7 * x + 0.1 * noise
    return pair if parts == 4 else [a.view(complex if parts == 2 else float).ravel() for a in pair]


def race(own, taps):
    """Nanoseconds per sample for the loop and for a new filter, once they agree."""
    f = quatgrad.Filter(own.text, taps=taps)
    x, d = signals(f.description.parts, min(50_000, 2_000_000 // taps))
    line = np.concatenate([np.zeros_like(x[: taps - 1]), x])

    def ours():
        f.reset()
        return f(x, d)[0]

    np.testing.assert_allclose(ours(), own.loop(line, d, taps), atol=1e-8)
    return [1e9 * t / len(x) for t in best_times(lambda: own.loop(line, d, taps), ours)]


def simulated(own, taps):
    """Nanoseconds per sample of one run, drawing and statistics included, on one thread."""

    def ours():
        quatgrad.simulate(own.text, taps=taps, runs=RUNS, samples=RUN_LENGTH, workers=1)

    return 1e9 * best_times(ours, rounds=3)[0] / (RUNS * RUN_LENGTH)


def rows():
    ratios = []
    for name, own in OWN.items():
        times = [race(own, taps) for taps in LENGTHS]
        ratios.append([theirs / ours for theirs, ours in times])
        yield name, *ratios[-1], times[1][0] / simulated(own, LENGTHS[1])
    yield "geometric mean", *map(geometric_mean, zip(*ratios, strict=True)), ""


def main() -> None:
    header = ["filter", *(f"{taps} taps" for taps in LENGTHS), f"simulate, {LENGTHS[1]} taps"]
    print_table("Times the speed of a plain Numba loop, float64", header, rows())
