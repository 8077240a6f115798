"""What a constructor infers must not outlive a `subs`, `jackson` or `diff` that makes it false.

The prover and the evaluator read the same nodes, so the veto cannot catch such a slip.
"""

import pytest

from quatgrad.derive.claims.verdicts import check_document
from quatgrad.derive.components.prover import proves_equal
from quatgrad.derive.notation.reader import read_text
from quatgrad.errors import NotationError

NAMES = (
    "t: Real; s: Real; q: Real; p: Positive; r: Positive; a: Between(0, 1); z: Complex\n"
    "x: Complex[L]; A: Complex[L, L]; U: Unitary(Complex[L, L]); v: Random(Real); K: Length\n"
    "R: Hermitian(Complex[L, L]); S: Hermitian(Complex[L, L])\n"
)


def verdict(text):
    return check_document(read_text(NAMES + text)).claims[0].verdict


@pytest.mark.parametrize(
    "text",
    [
        "assert subs(exp(i * (abs(p) - p)), p, -1) == 1",
        "assert subs(tanh(i * (abs(1 - a) + a - 1)), a, 2) == 0",
        "assert jackson(exp(i * (abs(p) - p)), p, -1) == 0",
        "assert subs(exp(i * (trace(U @ H(U)) - L)), U, R) == 1",
        "assert subs(subs(exp(H(x) @ R @ x), R, S), S, A) == exp(re(H(x) @ A @ x))",
        "assert subs(sqrt(H(x) @ R @ x), R, A) == sqrt(re(H(x) @ A @ x))",
        "e = H(x) @ R @ x; assert subs(diff(e**2, e), R, A) == 2 * re(H(x) @ A @ x)",
        "e = i * t; assert diff(exp(i * e), e) == i * exp(i * e) / 2",
        "g = R @ x; assert diff(exp(H(x) @ g), g) == conj(x) * exp(H(x) @ g) / 2",
        "g = R @ x; assert diff(log(H(x) @ g), g) == conj(x) / (H(x) @ g) / 2",
        "g = R @ x; assert diff(max(H(x) @ g, 0), g) == where(H(x) @ g > 0, conj(x), 0) / 2",
        "f = z + 1; e = conj(f); assert diff(exp(f * conj(f)), e) == f * exp(f * e) / 2",
        "f = z + 1; e = conj(f); assert diff((f * conj(f))**1.5, e) == 0",
        "e = t**2; assert jackson(exp(i * (abs(e) - e)), t, -1, through=e) == 0",
    ],
)
def test_an_argument_that_stops_being_real_is_refused(text):
    with pytest.raises(NotationError, match="is real as written"):
        read_text(NAMES + text)


@pytest.mark.parametrize(
    "text",
    [
        "assert subs(exp(H(x) @ R @ x), R, A + H(A)) == exp(2 * re(H(x) @ A @ x))",
        "assert subs(subs(exp(H(x) @ R @ x), R, S), S, eye(L)) == exp(abs2(x))",
        "assert subs(exp(p * H(x) @ R @ x), p, -1) == exp(-H(x) @ R @ x)",
        "assert subs(exp(re(z * p)), p, -1) == exp(-re(z))",
        "assert jackson(p * exp(H(x) @ R @ x), p, q) == exp(H(x) @ R @ x)",
        "assert jackson(p * max(sum(window(p, 1)), p - 1), p, 2) == 3 * p",
        "g = R @ x; y = previous(exp(H(x) @ g)); assert diff(y * sum(g), g) == y",
        "g = R @ x; assert diff(exp((H(x) @ g).a), g) == conj(x) * exp(H(x) @ g) / 2",
        "e = z + 1; assert diff(exp(re(e)), e) == exp(re(e)) / 2",
        "e = z + 1; assert diff(exp(e + conj(e)), e) == exp(2 * re(e))",
        "e = H(x) @ R @ x; assert diff(exp(e), e) == exp(e)",
    ],
)
def test_an_argument_that_stays_real_is_taken(text):
    assert verdict(text) == "proved"


def test_a_value_for_a_symmetric_matrix_that_stops_being_real_is_refused():
    moved = "subs(subs(G, G, i * (abs(p) - p) * eye(L)), p, -1)"
    with pytest.raises(NotationError, match="is real as written"):
        read_text(f"{NAMES}G: Hermitian(Real[L, L])\nassert {moved} == 0 * eye(L)")


@pytest.mark.parametrize(
    "claim",
    [
        "subs(angle(1 + i + j * (abs(p) - p)), p, t) == pi / 4",
        "diff(subs(z**2, z, H(u) @ g), g) == diff((H(u) @ g)**2, g) / 2",
    ],
)
def test_an_argument_that_stops_being_complex_is_refused(claim):
    names = "u: Quaternion[L]; Q: Hermitian(Quaternion[L, L]); g = Q @ u\n"
    with pytest.raises(NotationError, match="is complex as written"):
        read_text(f"{NAMES}{names}assert {claim}")


@pytest.mark.parametrize(
    "argument", ["1 + i + j * (p - p)", "(1 + j * (abs(p) - p)).a + (i + j * (abs(p) - p)).b * i"]
)
def test_an_argument_that_stays_complex_is_taken(argument):
    assert verdict(f"assert subs(angle({argument}), p, t) == angle(1 + i)") == "proved"


def test_the_complex_part_may_be_written_as_the_refusal_says():
    text = "u = 1 + i + j * (abs(p) - p)\nassert subs(angle(u.a + u.b * i), p, t) == angle(1 + i)"
    assert verdict(text) == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "e = t - s; assert diff(e + sum(window(t - s, K)), e) == 1",
        "e = t - s; f = e; assert diff(f + sum(window(e, K)), f) == 1",
        "e = H(x) @ R @ x; assert diff(e + sum(window(e, K)), e) == 1",
    ],
)
def test_a_definition_in_a_window_is_refused_however_it_is_spelt(text):
    with pytest.raises(NotationError, match="inside window"):
        read_text(NAMES + text)


@pytest.mark.parametrize(
    "text",
    [
        "y = R @ x; e = H(x) @ y; assert diff(e + H(x) @ (R @ x), e) == 2",
        "e = t - s; assert diff(e * ((t - s) + 1), e) == 2 * e + 1",
        "e = t * s; assert diff(e + 2 * t * s * q, e) == 1 + 2 * q",
        "e = t * s; assert diff(t * s * t * s, e) == 2 * e",
        "e = t * s; assert diff(e * t, e) == t",
        "f = t - s; e = t - s + q; assert diff(e * (f + q), e) == 2 * e",
        "f = t - s; e = f + q; assert diff(e * (1 + t - s + q), e) == 2 * e + 1",
        "f = 2 * q; e = t - s; assert diff(e + 1 + jackson(f**2, q, p, through=f), e) == 1",
    ],
)
def test_a_definition_varies_wherever_it_is_spelt_out(text):
    assert verdict(text) == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "assert subs(subs(abs(p**L) - p**L, p, r), r, t) == 0",
        "assert subs(jackson(abs(p**L) - p**L, p, r), r, t) == 0",
        "e = t**2; assert jackson(abs(e**L) - e**L, t, q, through=e) == 0",
    ],
)
def test_the_prover_knows_that_a_moved_base_may_be_negative(text):
    assert not proves_equal(*read_text(NAMES + text).claims[0].sides)


@pytest.mark.parametrize(
    "text",
    [
        "e = t**2; assert diff(e**L, e) == L * e**(L - 1)",
        "assert subs(subs(p**L, p, r), r, t) == t**L",
        "f = z + 1; e = conj(f); assert diff((f * conj(f))**L, e) == L * f * (f * e)**(L - 1)",
    ],
)
def test_a_moved_base_keeps_its_power(text):
    assert verdict(text) == "proved"


@pytest.mark.parametrize("moved", ["subs(E(t * v), t, s)", "jackson(E(t**2 * v), t, s)"])
def test_a_random_symbol_cannot_enter_a_mean_by_way_of_another_symbol(moved):
    with pytest.raises(NotationError, match="inside each E"):
        read_text(f"{NAMES}y = subs({moved}, s, v)")
