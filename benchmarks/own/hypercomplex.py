"""Complex and quaternion filters as users write them."""

import math

import numpy as np

from benchmarks.own.registry import COMPLEX, MU, QUATERNION, written_as
from benchmarks.peers import quaternion_at, quaternion_conjugate, quaternion_times


@written_as(COMPLEX + "w += mu * x * conj(e) - mu / 100 * w / (0.01 + abs(w))")
def complex_sparse(line, d, taps):
    w, y = np.zeros(taps, np.complex128), np.empty_like(d)
    for n in range(len(d)):
        x, total = line[n : n + taps], 0j
        for k in range(taps):
            total += w[k].conjugate() * x[k]
        y[n], gain = total, MU * (d[n] - total).conjugate()
        for k in range(taps):
            size = math.sqrt(w[k].real ** 2 + w[k].imag ** 2)
            w[k] += gain * x[k] - MU / 100 / (0.01 + size) * w[k]
    return y


@written_as(COMPLEX + "v: Complex[L]\nv.next = 0.9 * v + mu * x * conj(e)\nw += v.next")
def complex_momentum(line, d, taps):
    w, v, y = np.zeros(taps, np.complex128), np.zeros(taps, np.complex128), np.empty_like(d)
    for n in range(len(d)):
        x, total = line[n : n + taps], 0j
        for k in range(taps):
            total += w[k].conjugate() * x[k]
        y[n], gain = total, MU * (d[n] - total).conjugate()
        for k in range(taps):
            v[k] = 0.9 * v[k] + gain * x[k]
            w[k] += v[k]
    return y


@written_as(QUATERNION + "w += mu * x * conj(e) / (1 + abs2(e)) - mu / 100 * w")
def quaternion_robust(line, d, taps):
    w, y = np.zeros((taps, 4)), np.empty_like(d)
    for n in range(len(d)):
        x, a, b, c, last = line[n : n + taps], 0.0, 0.0, 0.0, 0.0
        for k in range(taps):
            p = quaternion_times(quaternion_conjugate(quaternion_at(w, k)), quaternion_at(x, k))
            a, b, c, last = a + p[0], b + p[1], c + p[2], last + p[3]
        y[n, 0], y[n, 1], y[n, 2], y[n, 3] = a, b, c, last
        e = d[n, 0] - a, d[n, 1] - b, d[n, 2] - c, d[n, 3] - last
        scale = MU / (1 + e[0] ** 2 + e[1] ** 2 + e[2] ** 2 + e[3] ** 2)
        gain = scale * e[0], -scale * e[1], -scale * e[2], -scale * e[3]
        for k in range(taps):
            change = quaternion_times(quaternion_at(x, k), gain)
            for part in range(4):
                w[k, part] += change[part] - MU / 100 * w[k, part]
    return y


@written_as(COMPLEX + "w += mu * previous(x) * conj(previous(e))")
def complex_delayed(line, d, taps):
    w, y, gain = np.zeros(taps, np.complex128), np.empty_like(d), 0j
    for n in range(len(d)):
        x, old, total = line[n : n + taps], line[max(n - 1, 0) : n + taps], 0j
        for k in range(taps):
            total += w[k].conjugate() * x[k]
            w[k] += gain * old[k]
        y[n], gain = total, MU * (d[n] - total).conjugate()
    return y


@written_as(
    COMPLEX + "g = 0.01 + abs(w)\nw += 100 * mu * g * x * conj(e) / (1 + re(H(x) @ (g * x)))"
)
def complex_proportionate(line, d, taps):
    w, g, y = np.zeros(taps, np.complex128), np.empty(taps), np.empty_like(d)
    for n in range(len(d)):
        x, total, power = line[n : n + taps], 0j, 1.0
        for k in range(taps):
            total += w[k].conjugate() * x[k]
            g[k] = 0.01 + math.sqrt(w[k].real ** 2 + w[k].imag ** 2)
            power += g[k] * (x[k].real ** 2 + x[k].imag ** 2)
        y[n], gain = total, 100 * MU / power * (d[n] - total).conjugate()
        for k in range(taps):
            w[k] += g[k] * x[k] * gain
    return y


@written_as(
    COMPLEX
    + "v: Real[L] = 1\nv += abs(x * conj(e)) ** 2\nw += 100 * mu * x * conj(e) / sqrt(v.next)"
)
def complex_adagrad(line, d, taps):
    w, v, y = np.zeros(taps, np.complex128), np.ones(taps), np.empty_like(d)
    for n in range(len(d)):
        x, total = line[n : n + taps], 0j
        for k in range(taps):
            total += w[k].conjugate() * x[k]
        y[n], error = total, (d[n] - total).conjugate()
        for k in range(taps):
            g = x[k] * error
            v[k] += g.real**2 + g.imag**2
            w[k] += 100 * MU / math.sqrt(v[k]) * g
    return y


@written_as(QUATERNION + "w += mu * x * conj(e) - mu / 100 * w / (0.01 + abs(w))")
def quaternion_sparse(line, d, taps):
    w, y = np.zeros((taps, 4)), np.empty_like(d)
    for n in range(len(d)):
        x, a, b, c, last = line[n : n + taps], 0.0, 0.0, 0.0, 0.0
        for k in range(taps):
            p = quaternion_times(quaternion_conjugate(quaternion_at(w, k)), quaternion_at(x, k))
            a, b, c, last = a + p[0], b + p[1], c + p[2], last + p[3]
        y[n, 0], y[n, 1], y[n, 2], y[n, 3] = a, b, c, last
        gain = MU * (d[n, 0] - a), MU * (b - d[n, 1]), MU * (c - d[n, 2]), MU * (last - d[n, 3])
        for k in range(taps):
            change = quaternion_times(quaternion_at(x, k), gain)
            size = math.sqrt(w[k, 0] ** 2 + w[k, 1] ** 2 + w[k, 2] ** 2 + w[k, 3] ** 2)
            shrink = MU / 100 / (0.01 + size)
            for part in range(4):
                w[k, part] += change[part] - shrink * w[k, part]
    return y
