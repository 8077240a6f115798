"""Real filters as users write them."""

import math

import numpy as np

from benchmarks.own.registry import HEAD, MU, REAL, written_as


@written_as(REAL + "v: Real[L]\nv.next = 0.9 * v + mu * e * x\nw += v.next")
def momentum(line, d, taps):
    w, v, y = np.zeros(taps), np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            v[k] = 0.9 * v[k] + gain * x[k]
            w[k] += v[k]
    return y


@written_as(
    REAL
    + "v: Real[L]\ng = e * x\nv.next = 0.99 * v + 0.01 * g**2\nw += mu * g / (sqrt(v.next) + 0.001)"
)
def rmsprop(line, d, taps):
    w, v, y = np.zeros(taps), np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], e = total, d[n] - total
        for k in range(taps):
            g = e * x[k]
            v[k] = 0.99 * v[k] + 0.01 * g * g
            w[k] += MU * g / (math.sqrt(v[k]) + 0.001)
    return y


@written_as(REAL + "w += mu * e * x - mu / 100 * sign(w)")
def zero_attracting(line, d, taps):
    w, y = np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            w[k] += gain * x[k] - MU / 100 * np.sign(w[k])
    return y


@written_as(REAL + "w += mu * e * x - mu / 100 * w * exp(-10 * abs(w))")
def l0_norm(line, d, taps):
    w, y = np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            w[k] += gain * x[k] - MU / 100 * w[k] * math.exp(-10 * abs(w[k]))
    return y


@written_as(REAL + "w += mu * e * x - mu / 100 * atan(10 * w)")
def arctangent_penalty(line, d, taps):
    w, y = np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            w[k] += gain * x[k] - MU / 100 * math.atan(10 * w[k])
    return y


@written_as(
    REAL
    + "g = max(0.01 * max(0.01, max(abs(w))), abs(w))\n"
    + "w += 100 * mu * e * g * x / (T(x) @ (g * x) + 0.01 * sum(g) / L)"
)
def pnlms(line, d, taps):
    w, y = np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total, largest, power, size = line[n : n + taps], 0.0, 0.01, 0.0, 0.0
        for k in range(taps):
            total += w[k] * x[k]
            largest = max(largest, abs(w[k]))
        least = 0.01 * largest
        for k in range(taps):
            g = max(least, abs(w[k]))
            power, size = power + g * x[k] * x[k], size + g
        y[n], gain = total, 100 * MU * (d[n] - total) / (power + 0.01 * size / taps)
        for k in range(taps):
            w[k] += gain * max(least, abs(w[k])) * x[k]
    return y


@written_as(REAL + "w += where(abs(e) > 0.2, (1 - 0.2 / abs(e)) * e * x / (1 + abs2(x)), 0)")
def set_membership(line, d, taps):
    w, y = np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], e, power = total, d[n] - total, 1.0
        if abs(e) > 0.2:
            for k in range(taps):
                power += x[k] * x[k]
            gain = (1 - 0.2 / abs(e)) * e / power
            for k in range(taps):
                w[k] += gain * x[k]
    return y


@written_as(REAL + "w += mu * previous(e) * previous(x)")
def delayed(line, d, taps):
    w, y, gain = np.zeros(taps), np.empty(len(d)), 0.0
    for n in range(len(d)):
        x, old, total = line[n : n + taps], line[max(n - 1, 0) : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
            w[k] += gain * old[k]
        y[n], gain = total, MU * (d[n] - total)
    return y


@written_as(
    HEAD("Real")
    + "a: Real[L]\npast = previous(window(d, L))\ne = d - T(w) @ x - T(a) @ past\n"
    + "w += mu * e * x\na += mu * e * past"
)
def equation_error(line, d, taps):
    w, a, y = np.zeros(taps), np.zeros(taps), np.empty(len(d))
    desired = np.concatenate((np.zeros(taps), d))
    for n in range(len(d)):
        x, past, total = line[n : n + taps], desired[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k] + a[k] * past[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            w[k] += gain * x[k]
            a[k] += gain * past[k]
    return y


@written_as(REAL + "w += mu * (e * x + 0.5 * window(e, L) * x)")
def error_window(line, d, taps):
    w, y, errors = np.zeros(taps), np.empty(len(d)), np.zeros(len(line))
    for n in range(len(d)):
        x, recent, total = line[n : n + taps], errors[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], recent[taps - 1] = total, d[n] - total
        gain = MU * (d[n] - total)
        for k in range(taps):
            w[k] += (gain + 0.5 * MU * recent[k]) * x[k]
    return y


@written_as(
    HEAD("Real")
    + """slow: Real[L]; a: Real
share = 1 / (1 + exp(-a))
y1 = T(w) @ x; y2 = T(slow) @ x
e = d - share * y1 - (1 - share) * y2
w += mu * (d - y1) * x
slow += mu / 10 * (d - y2) * x
a.next = clip(a + e * (y1 - y2) * share * (1 - share), -4, 4)"""
)
def convex_combination(line, d, taps):
    w, slow, y, a = np.zeros(taps), np.zeros(taps), np.empty(len(d)), 0.0
    for n in range(len(d)):
        x, y1, y2, share = line[n : n + taps], 0.0, 0.0, 1 / (1 + math.exp(-a))
        for k in range(taps):
            y1, y2 = y1 + w[k] * x[k], y2 + slow[k] * x[k]
        y[n], g1, g2 = share * y1 + (1 - share) * y2, MU * (d[n] - y1), MU / 10 * (d[n] - y2)
        for k in range(taps):
            w[k] += g1 * x[k]
            slow[k] += g2 * x[k]
        a = min(max(a + (d[n] - y[n]) * (y1 - y2) * share * (1 - share), -4), 4)
    return y


@written_as(
    REAL
    + "steps: Real[L] = 0.0001\n"
    + "steps.next = clip(steps + mu / 100 * e * previous(e) * x * previous(x), mu / 10, 10 * mu)\n"
    + "w += steps * e * x"
)
def step_for_each_tap(line, d, taps):
    w, steps, y, last = np.zeros(taps), np.full(taps, MU), np.empty(len(d)), 0.0
    for n in range(len(d)):
        x, old, total = line[n : n + taps], line[max(n - 1, 0) : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], e = total, d[n] - total
        gain, last = MU / 100 * e * last, e
        for k in range(taps):
            w[k] += steps[k] * e * x[k]
            steps[k] = min(max(steps[k] + gain * x[k] * old[k], MU / 10), 10 * MU)
    return y


@written_as(
    HEAD("Real").replace("w: Real[L]", "w: Real[3 * L]")
    + "z = stack(x, sin(pi * x), cos(pi * x))\ne = d - T(w) @ z\nw += mu * e * z"
)
def functional_link(line, d, taps):
    w, y = np.zeros((3, taps)), np.empty(len(d))
    sines, cosines = np.sin(np.pi * line), np.cos(np.pi * line)
    for n in range(len(d)):
        x, s, c, total = line[n : n + taps], sines[n : n + taps], cosines[n : n + taps], 0.0
        for k in range(taps):
            total += w[0, k] * x[k] + w[1, k] * s[k] + w[2, k] * c[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            w[0, k] += gain * x[k]
            w[1, k] += gain * s[k]
            w[2, k] += gain * c[k]
    return y


@written_as(REAL + "c = x - sum(x) / L\nw += 100 * mu * e * c / (1 + abs2(c))")
def centred(line, d, taps):
    w, y = np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total, mean, power = line[n : n + taps], 0.0, 0.0, 1.0
        for k in range(taps):
            total, mean = total + w[k] * x[k], mean + x[k]
        mean /= taps
        for k in range(taps):
            power += (x[k] - mean) ** 2
        y[n], gain = total, 100 * MU * (d[n] - total) / power
        for k in range(taps):
            w[k] += gain * (x[k] - mean)
    return y


@written_as(HEAD("Real") + "z = tanh(x) / (1 + x**2)\ne = d - T(w) @ z\nw += mu * e * z")
def saturating_input(line, d, taps):
    w, z, y = np.zeros(taps), np.empty(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            z[k] = math.tanh(x[k]) / (1 + x[k] * x[k])
            total += w[k] * z[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            w[k] += gain * z[k]
    return y


@written_as(
    REAL
    + "step: Real = 0.0001\nstep.next = clip(0.97 * step + mu * e**2, mu / 10, 10 * mu)\n"
    + "w += step * e * x"
)
def variable_step(line, d, taps):
    w, y, step = np.zeros(taps), np.empty(len(d)), MU
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], e = total, d[n] - total
        gain, step = step * e, min(max(0.97 * step + MU * e * e, MU / 10), 10 * MU)
        for k in range(taps):
            w[k] += gain * x[k]
    return y


@written_as(
    HEAD("Real")
    + "b: Real\ne = d - T(w) @ x - b\ng = mu * clip(e, -1, 1)\nw += g * sign(x)\nb += g"
)
def huber_with_a_bias(line, d, taps):
    w, y, bias = np.zeros(taps), np.empty(len(d)), 0.0
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n] = total + bias
        gain = MU * min(max(d[n] - total - bias, -1.0), 1.0)
        bias += gain
        for k in range(taps):
            w[k] += gain * np.sign(x[k])
    return y


@written_as(
    HEAD("Real")
    + "a: Real[L]; b: Real[L]\ne = d - T(w) @ x - T(a) @ (x * x) - T(b) @ (x * previous(x))\n"
    + "w += mu * e * x\na += mu * e * x * x\nb += mu * e * x * previous(x)"
)
def volterra_diagonals(line, d, taps):
    w, a, b, y = np.zeros(taps), np.zeros(taps), np.zeros(taps), np.empty(len(d))
    line = np.concatenate((np.zeros(1), line))
    for n in range(len(d)):
        x, old, total = line[n + 1 : n + 1 + taps], line[n : n + taps], 0.0
        for k in range(taps):
            total += (w[k] + a[k] * x[k] + b[k] * old[k]) * x[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            w[k] += gain * x[k]
            a[k] += gain * x[k] * x[k]
            b[k] += gain * x[k] * old[k]
    return y


@written_as(REAL + "K: Length = 4\nw += mu * window(x, K) @ window(e, K)")
def averaged_gradient(line, d, taps):
    w, y, errors = np.zeros(taps), np.empty(len(d)), np.zeros(len(d) + 3)
    line = np.concatenate((np.zeros(3), line))
    for n in range(len(d)):
        x, total = line[n + 3 : n + 3 + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], errors[n + 3] = total, d[n] - total
        for past in range(n, n + 4):
            x, gain = line[past : past + taps], MU * errors[past]
            for k in range(taps):
                w[k] += gain * x[k]
    return y


@written_as(REAL + "w += mu * e * (0.6 * x + 0.3 * previous(x) + 0.1 * previous(previous(x)))")
def filtered_x(line, d, taps):
    w, y = np.zeros(taps), np.empty(len(d))
    early = np.concatenate((np.zeros(2), line))
    filtered = 0.6 * line + 0.3 * early[1:-1] + 0.1 * early[:-2]
    for n in range(len(d)):
        x, z, total = line[n : n + taps], filtered[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            w[k] += gain * z[k]
    return y


@written_as(REAL + "v = w + 10 * mu * e * x\nw.next = v / max(1, 2 * sqrt(abs2(v)))")
def inside_a_ball(line, d, taps):
    w, y = np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total, power = line[n : n + taps], 0.0, 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], gain = total, 10 * MU * (d[n] - total)
        for k in range(taps):
            w[k] += gain * x[k]
            power += w[k] * w[k]
        scale = 1 / max(1.0, 2 * math.sqrt(power))
        for k in range(taps):
            w[k] *= scale
    return y


@written_as(REAL + "p: Real[L] = 1\np.next = 0.99 * p + 0.01 * x**2\nw += mu * e * x / (p + 0.01)")
def power_of_each_tap(line, d, taps):
    w, p, y = np.zeros(taps), np.ones(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            w[k] += gain * x[k] / (p[k] + 0.01)
            p[k] = 0.99 * p[k] + 0.01 * x[k] * x[k]
    return y


@written_as(REAL + "v = w + mu * e * x\nw.next = sign(v) * max(abs(v) - mu / 100, 0)")
def soft_threshold(line, d, taps):
    w, y = np.zeros(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total = line[n : n + taps], 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], gain = total, MU * (d[n] - total)
        for k in range(taps):
            v = w[k] + gain * x[k]
            w[k] = math.copysign(max(abs(v) - MU / 100, 0.0), v)
    return y


@written_as(REAL + "K: Length = 8\nw += mu * e * x / (0.1 + abs2(window(e, K)) / K)")
def error_normalised(line, d, taps):
    w, y, squares = np.zeros(taps), np.empty(len(d)), np.zeros(8)
    for n in range(len(d)):
        x, total, power = line[n : n + taps], 0.0, 0.0
        for k in range(taps):
            total += w[k] * x[k]
        y[n], squares[n % 8] = total, (d[n] - total) ** 2
        for k in range(8):
            power += squares[k]
        gain = MU * (d[n] - total) / (0.1 + power / 8)
        for k in range(taps):
            w[k] += gain * x[k]
    return y


@written_as(
    REAL + "p: Real[L] = 0.01\ng = p * x / (T(x) @ (p * x) + 1)\n"
    "w += g * e\np.next = (1 - g * x) * p + mu / 100"
)
def diagonal_kalman(line, d, taps):
    w, p, y = np.zeros(taps), np.full(taps, 0.01), np.empty(len(d))
    for n in range(len(d)):
        x, total, power = line[n : n + taps], 0.0, 1.0
        for k in range(taps):
            total += w[k] * x[k]
            power += p[k] * x[k] * x[k]
        y[n], e, scale = total, d[n] - total, 1 / power
        for k in range(taps):
            gain = p[k] * x[k] * scale
            w[k] += gain * e
            p[k] = (1 - gain * x[k]) * p[k] + MU / 100
    return y


@written_as(
    REAL + "P: Real[L, L] = eye(L)\ng = P @ x / (1 + T(x) @ P @ x)\n"
    "w += g * e\nP.next = P - g @ T(P @ x) + mu * eye(L)"
)
def kalman(line, d, taps):
    w, u, p, y = np.zeros(taps), np.zeros(taps), np.eye(taps), np.empty(len(d))
    for n in range(len(d)):
        x, total, power = line[n : n + taps], 0.0, 1.0
        for row in range(taps):
            entry = 0.0
            for k in range(taps):
                entry += p[row, k] * x[k]
            u[row], total, power = entry, total + w[row] * x[row], power + entry * x[row]
        y[n], e, scale = total, d[n] - total, 1 / power
        for row in range(taps):
            gain = u[row] * scale
            w[row] += gain * e
            for k in range(taps):
                p[row, k] -= gain * u[k]
            p[row, row] += MU
    return y


@written_as(
    HEAD("Real")
    + "psi: Real[L]; step: Real = 0.0001\ne = d - T(w) @ x\nw += step * e * x\n"
    + "step.next = clip(step + mu / 1000 * e * T(psi) @ x, mu / 10, 10 * mu)\n"
    + "psi += e * x - step * (T(psi) @ x) * x"
)
def benveniste(line, d, taps):
    w, psi, y, step = np.zeros(taps), np.zeros(taps), np.empty(len(d)), MU
    for n in range(len(d)):
        x, total, slope = line[n : n + taps], 0.0, 0.0
        for k in range(taps):
            total, slope = total + w[k] * x[k], slope + psi[k] * x[k]
        y[n], e = total, d[n] - total
        first, second = step * e, e - step * slope
        for k in range(taps):
            w[k] += first * x[k]
            psi[k] += second * x[k]
        step = min(max(step + MU / 1000 * e * slope, MU / 10), 10 * MU)
    return y
