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
