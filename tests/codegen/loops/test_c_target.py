"""The C files as a firmware engineer uses them."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support.agreement import assert_agrees, kernel_of, needs

from quatgrad import generate
from quatgrad.verify.runners.compiled import runner
from quatgrad.verify.runners.in_c import STRICT, compiler

pytestmark = needs("c")
UNUSUAL = Path(__file__).parents[1] / "unusual"
PRELUDE = """
#include <assert.h>
#include <math.h>
#include <string.h>
#define COUNT 200
static float x[COUNT], d[COUNT], y[COUNT], e[COUNT];
static void draw(void) {
    for (int n = 0; n < COUNT; n++)
        x[n] = (float)sin(n * n), d[n] = x[n] - (n ? x[n - 1] / 2 : 0);
}
"""


def build(folder, program, *flags, filters=("nlms",), command=None):
    for name in filters:
        generate(name, "c", f"{folder}/")
    includes = "".join(f'#include "{path.name}"\n' for path in sorted(folder.glob("*.h")))
    (folder / "main.c").write_text(f"{includes}{PRELUDE}int main(void) {{ draw(); {program} }}\n")
    command = [*(command or [*compiler(), *STRICT]), *flags, *folder.glob("*.c"), "-lm"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def assert_runs(folder, program, *flags, **options):
    assert build(folder, program, *flags, **options).stderr == ""
    finished = subprocess.run([folder / "a.out"], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")


TWO_FILTERS = """
    static nlms_state a; static clms_state b; float w[NLMS_WEIGHTS];
    nlms_init(&a); clms_init(&b);
    assert(clms_block(&b, x, d, y, e, COUNT / 2) == CLMS_OK);
    assert(nlms_block(&a, x, d, y, e, COUNT) == NLMS_OK);
    nlms_get_weights(&a, w);
    assert(fabsf(w[0] - 1) + fabsf(w[1] + 0.5f) + fabsf(w[2]) < 1e-4f);
"""


@pytest.mark.parametrize(
    "flags",
    [
        "-O2 -Wshadow -Wconversion -Wdouble-promotion -Wundef -Wstrict-prototypes",
        "-O3 -march=native -ffast-math -fno-finite-math-only",
        "-Os -DNLMS_CHUNK=1 -DNLMS_UNDO=0 -DNLMS_LANES=1",
        "-fsanitize=address,undefined -DCLMS_CHUNK=9",
    ],
)
def test_two_filters_link_in_one_program(tmp_path, flags):
    assert_runs(tmp_path, TWO_FILTERS, "-DNLMS_TAPS=3", *flags.split(), filters=["nlms", "clms"])


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_cpp_calls_the_c_object_and_compiles_the_source(tmp_path):
    generate("nlms", "c", tmp_path / "lib" / "nlms.c")
    subprocess.run([*compiler(), "-c", "-DNLMS_TAPS=3", "lib/nlms.c"], cwd=tmp_path, check=True)
    command = ["c++", *STRICT[1:], "-include", "lib/nlms.h", "-DNLMS_TAPS=3", "nlms.o"]
    assert_runs(tmp_path, TWO_FILTERS, filters=["clms"], command=command)


@pytest.mark.parametrize("setting", ["TAPS=8", "INPUTS=2", "OUTPUTS=2", "CHUNK=8", "UNDO=0"])
def test_files_that_disagree_about_a_size_do_not_link(tmp_path, setting):
    generate("nlms", "c", tmp_path / "lib" / "nlms.c")
    subprocess.run([*compiler(), "-c", f"-DNLMS_{setting}", "lib/nlms.c"], cwd=tmp_path, check=True)
    program = "static nlms_state f; nlms_init(&f); (void)y, (void)e;"
    built = build(tmp_path, program, "-include", "lib/nlms.h", "nlms.o", filters=[])
    assert built.returncode
    assert "nlms_init_taps16_inputs1_outputs1_double0_chunk64_undo1_ahead0" in built.stderr


def test_a_compiler_that_may_drop_nan_tests_is_refused(tmp_path):
    assert "-fno-finite-math-only" in build(tmp_path, "", "-ffast-math").stderr


@pytest.mark.parametrize("count", [1, 40, 150])
def test_a_call_that_diverges_changes_nothing(tmp_path, count):
    program = f"""
        static xe_nlmf_state f, twin; static float again[COUNT];
        xe_nlmf_init(&f);
        xe_nlmf_block(&f, x, d, y, e, 50);
        twin = f;
        x[50 + {count} - 1] = INFINITY;
        assert(xe_nlmf_block(&f, x + 50, d + 50, y, e, {count}) == XE_NLMF_DIVERGED);
        assert(f.diverged_at == {count} - 1);
        draw();
        assert(xe_nlmf_block(&f, x, d, y, e, COUNT) == XE_NLMF_OK);
        xe_nlmf_block(&twin, x, d, again, e, COUNT);
        assert(!memcmp(y, again, sizeof y));
    """
    assert_runs(tmp_path, program, "-fsanitize=address,undefined", filters=["xe-nlmf"])


def test_weights_can_be_set_and_held(tmp_path):
    program = """
        static nlms_state f; float w[NLMS_WEIGHTS] = {2, 0, 1}, after[NLMS_WEIGHTS];
        nlms_init(&f);
        nlms_set_weights(&f, w);
        assert(nlms_hold(&f, x, d, y, e, COUNT) == NLMS_OK);
        nlms_get_weights(&f, after);
        assert(!memcmp(w, after, sizeof w));
        for (int n = 2; n < COUNT; n++) assert(fabsf(y[n] - 2 * x[n] - x[n - 2]) < 1e-6f);
    """
    assert_runs(tmp_path, program)


def test_a_parameter_with_no_default_must_be_set(tmp_path):
    source = tmp_path / "2nd filter.qg"
    source.write_text(
        "x: Real[L]; w: Real[L]; d: Real; mu: Positive\ne = d - T(w) @ x\nw += mu * e * x"
    )
    program = """
        static v2nd_filter_state f;
        v2nd_filter_init(&f);
        assert(v2nd_filter_step(&f, x, d, y, e) == V2ND_FILTER_BAD_PARAMETER);
        assert(v2nd_filter_set_mu(&f, 0.1f) == V2ND_FILTER_OK);
        assert(v2nd_filter_step(&f, x, d, y, e) == V2ND_FILTER_OK);
    """
    assert_runs(tmp_path, program, filters=[source])


@pytest.mark.parametrize(("flags", "size"), [("", 2744), ("-DNLMS_CHUNK=1 -DNLMS_UNDO=0", 312)])
def test_the_state_has_its_documented_size(tmp_path, flags, size):
    program = f"(void)y, (void)e; assert(sizeof(nlms_state) <= {size});"
    assert_runs(tmp_path, program, *flags.split())


@pytest.mark.parametrize(
    "flags",
    [
        "-DFILTER_LANES=1",
        "-DFILTER_LANES=4 -DFILTER_CHUNK=17 -Wno-psabi",
        "-DFILTER_LANES=8 -DFILTER_CHUNK=1 -DFILTER_UNDO=0 -Wno-psabi",
        "-O3 -march=native",
    ],
)
@pytest.mark.parametrize("name", ["real_windows", "real_functions", "complex_windows"])
def test_every_build_gives_the_same_filter(monkeypatch, name, flags):
    monkeypatch.setenv("CC", " ".join([*compiler(), flags]))
    path = UNUSUAL / f"{name}.qg"
    assert_agrees(path, runner(kernel_of(path), "c"), ["one stream", "one stream with gaps"])


@pytest.mark.parametrize("style", ["fast", "plain"])
def test_a_parameter_sets_the_starting_state_only_until_the_first_sample(tmp_path, style):
    generate("rls", "c", f"{tmp_path}/", style=style)
    program = """
        static rls_state f;
        rls_init(&f);
        assert(rls_set_delta(&f, 4) == RLS_OK && f.outputs[0].p[0] == 0.25f);
        assert(rls_block(&f, x, d, y, e, 9) == RLS_OK);
        const float learnt = f.outputs[0].p[0];
        assert(rls_set_delta(&f, 2) == RLS_OK && f.outputs[0].p[0] == learnt);
    """
    assert_runs(tmp_path, program, filters=[])


def test_steps_and_blocks_may_follow_one_another_round_the_delay_line(tmp_path):
    program = """
        static apa_state f, twin; static float again[COUNT];
        apa_init(&f), apa_init(&twin), apa_set_eps(&f, 1), apa_set_eps(&twin, 1);
        apa_block(&twin, x, d, again, e, COUNT);
        for (int n = 0; n < COUNT; n += 25) {
            for (int at = n; at < n + 5; at++) assert(!apa_step(&f, x + at, d + at, y + at, e));
            assert(!apa_block(&f, x + n + 5, d + n + 5, y + n + 5, e, 20));
        }
        for (int n = 0; n < COUNT; n++) assert(fabsf(y[n] - again[n]) < 1e-4f);
    """
    flags = "-fsanitize=address,undefined", "-DAPA_CHUNK=20", "-DAPA_K=3"
    assert_runs(tmp_path, program, *flags, filters=["apa"])


def test_a_matrix_past_the_limit_does_not_compile(tmp_path):
    assert "past the limit" in build(tmp_path, "", "-DRLS_TAPS=5000", filters=["rls"]).stderr


def test_the_plain_style_is_short_and_keeps_little_beyond_weights_and_delay_line(tmp_path):
    _, source = generate("nlms", "c", f"{tmp_path}/", style="plain")
    assert len(source.read_text().splitlines()) <= 100
    assert "const real pace =" in source.read_text()
    program = "(void)y, (void)e; assert(sizeof(nlms_state) <= 2 * 16 * sizeof(float) + 64);"
    assert_runs(tmp_path, program, filters=[])
