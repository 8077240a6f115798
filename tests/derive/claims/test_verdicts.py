"""Verdicts, witnesses, corrections and hints on claims whose answers are known."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path

import pytest

from quatgrad.derive.claims import decision
from quatgrad.derive.claims.verdicts import check_document, judge
from quatgrad.derive.filters.derivation import derive_filter
from quatgrad.derive.notation.reader import read_file, read_text
from quatgrad.errors import NotationError

CLAIMS = Path(__file__).parent
EXPECTED = json.loads((CLAIMS / "expected.json").read_text())
PAPERS = files("quatgrad.derive.claims") / "papers"
SOURCES = {
    "hr_calculus.qg": CLAIMS / "hr_calculus.qg",
    "multichannel_qlms.qg": PAPERS / "multichannel-qlms.qg",
    "q_lmf.qg": PAPERS / "q-lmf.qg",
}
TABLES = {p.stem: read_file(p) for p in sorted(CLAIMS.glob("*.qg")) if p.name not in SOURCES}
NAMES = """
p: Quaternion; q: Quaternion; m: Quaternion; d: Quaternion; t: Real; s: Positive
w: Quaternion[L]; x: Quaternion[L]; B: Quaternion[M, L]; y: Quaternion[M]
h: Real[L]; u: Real[L]; A: Real[L, L]; X: Real[M, L]; b: Real[M]
g: Between(2, 7); z: Complex; f: Complex[L]; C: Complex[L, L]
v = b - X @ h
e = d - H(w) @ x
J = abs2(e)
r = t - T(h) @ u
D = (s - 1) * h * u
"""


@cache
def judged(claim):
    return check_document(read_text(f"{NAMES}assert {claim}")).claims[0]


@cache
def report(name):
    return check_document(read_file(SOURCES[name]))


@pytest.mark.parametrize("name", EXPECTED)
def test_the_papers_get_the_expected_verdicts(name):
    found = {
        claim.label: {"verdict": claim.verdict, "factor": claim.factor, "step": claim.step}
        for claim in report(name).claims
    }
    assert found == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
def test_the_corrections_of_the_papers_are_worked_out_and_proved(name):
    refuted = [claim for claim in report(name).claims if claim.correct and not claim.assumptions]
    assert not any("diff(" in claim.correct or "jackson(" in claim.correct for claim in refuted)
    pasted = [f"assert {c.claim.sides[(c.step or 1) - 1]} == {c.correct}" for c in refuted]
    document = read_text("\n".join([report(name).document.source, *pasted]))
    verdicts = [judge(claim, document).verdict for claim in document.claims[-len(pasted) :]]
    assert verdicts == ["proved"] * len(refuted)


@pytest.mark.parametrize(
    ("document", "claim"),
    [
        pytest.param(document, claim, id=f"{name}:{claim.line}")
        for name, document in TABLES.items()
        for claim in document.claims
    ],
)
def test_each_tabled_claim_gets_the_verdict_in_its_label(document, claim):
    judgement = judge(claim, document)
    assert f"{judgement.verdict} {judgement.factor or ''}".strip() in claim.label.split("|")


@pytest.mark.parametrize(
    ("left", "correct"),
    [
        ("diff(J, conj(w))", "-x * conj(e) / 2"),
        ("diff(abs2(d - H(w) @ x), conj(w))", "-x * conj(e) / 2"),
        ("diff(J**2, conj(w))", "-J * x * conj(e)"),
        ("diff(log(1 + J), conj(w))", "-x * conj(e) / (2 * (J + 1))"),
        ("diff(abs2(y - B @ w), conj(w))", "(H(B) @ (B @ w - y)) / 2"),
        ("diff(abs2(d - conj(q) * p), q)", "(conj(q) * p - d) * conj(p) / 2"),
        ("diff(p * q * d, rotate(q, m))", "re(d * m) * p / m"),
        ("diff(q / abs(q), q)", "3 / (4 * abs(q))"),
        ("conj(p * q)", "conj(q) * conj(p)"),
        ("sqrt(t**2)", "abs(t)"),
        ("jackson(r**2, h, s)", "-u * (2 * r - D)"),
        ("jackson(r**4, h, s)", "-u * (4 * r**3 - 6 * r**2 * D + 4 * r * D**2 - D**3)"),
        ("subs(jackson(sum(h**3), h, u), u, 1)", "3 * h**2"),
        ("jackson(abs2(v), h, s)", "(s - 1) * h * (T(X)**2 @ ones(M)) - 2 * T(X) @ v"),
        ("diff(1 / z, z)", "-1 / z**2"),
        ("diff(H(f) @ C @ f, C)", "conj(f) @ T(f)"),
        ("sum(h + 1)", "L + sum(h)"),
    ],
)
def test_corrections_are_short_and_in_the_users_names(left, correct):
    assert judged(f"{left} == 0").correct == correct


@pytest.mark.parametrize(
    ("claim", "hint"),
    [
        ("diff(J, conj(w)) == -conj(e) * x / 2", "swapped factors: `x` goes before `conj(e)`"),
        ("T(A @ A @ T(A)) == T(A @ A) @ A", "swapped factors"),
        ("diff(J, conj(w)) == -x * e / 2", "a missing conjugate: `e` should be `conj(e)`"),
        ("abs2(w) == T(w) @ w", "a missing conjugate: `T(w)` should be `H(w)`"),
        ("diff(J, w) == -x * conj(e) / 2", "with respect to `conj(w)`"),
        ("diff(q * p, q) == p", "the other side's derivative"),
        ("diff(q * p * q, q) == q * diff(p * q, q) + diff(q, q) * (p * q)", "product rule"),
        ("jackson(t * t, t, s) == t * jackson(t, t, s) + jackson(t, t, s) * t", "product rule"),
        ("jackson(r**2, h, s) == -(s + 1) * r * u", "no chain rule"),
        ("t**2 - s**2 == (t + s) * (t + s)", "a wrong sign"),
        ("re(p * q) == re(q * q)", "a wrong name"),
        ("x * conj(e) == -involution_grad(J, w)", "the right side works out to"),
    ],
)
def test_a_hint_names_the_edit_that_mends_a_claim(claim, hint):
    assert hint in judged(claim).hint


@pytest.mark.parametrize(
    "left",
    [
        "jackson(abs2(b - X @ h), h, u)",
        "jackson(T(v) @ v / 2 + t * abs2(h), h, s)",
        "jackson(sum(v**4), h, s)",
        "jackson(abs2(v), X, s)",
    ],
)
def test_jackson_derivatives_of_matrix_forms_are_worked_out(left):
    correct = judged(f"{left} == 0").correct
    assert "jackson" not in correct
    assert judged(f"{left} == {correct}").verdict == "proved"


@pytest.mark.parametrize(
    "left", ["subs(1 / abs2(h), h, 0)", "subs(exp(t) / t, t, 0)", "subs(s / abs(t), t, 0)"]
)
def test_a_pole_in_a_sum_or_beside_a_function_is_bad_input(left):
    with pytest.raises(NotationError, match="pole"):
        judged(f"{left} == 0")


def test_a_limit_that_is_no_cancellation_is_not_called_a_pole():
    assert "0/0" in judged("subs((exp(t) - 1) / t, t, 0) == 1").reason


def test_a_conjugate_is_not_mended_with_a_second_one():
    assert judged("T(w) == H(w)").correct == "T(w)"


def test_the_mended_side_is_the_authors_own_with_one_edit():
    assert str(judged("diff(J, conj(w)) == -x * e / 2").mended) == "-x * conj(e) / 2"


def test_there_is_no_hint_where_no_edit_mends_the_claim():
    assert judged("diff(J, conj(w)) == x + 1").hint is None


def test_a_witness_has_the_shortest_length_and_the_plainest_numbers():
    assert judged("sum(h)**2 == abs2(h)").as_json()["witness"] == {
        "lengths": {"L": 2},
        "values": {"h": ["1", "1"]},
        "left": "4",
        "right": "2",
    }


def test_a_witness_of_a_jackson_derivative_can_be_checked_from_the_quotient():
    values = judged("jackson(r**2, h, s) == -(s + 1) * r * u").witness.values
    assert values["h"] != ["0"]
    assert values["s"] != "1"


@pytest.mark.parametrize(
    "claim",
    [
        "p * q == q * p",
        "sign(3 * t - 7)**2 == 1",
        "sign(t**2 - 2)**2 == 1",
        "sign(1 / s - 17) ** 2 == 1",
        "sign(abs2(e)) == 1",
        "sign((t - 11)**2 + (s - 13)**2) == 1",
        "(1 - sign(t - 11)**2) * (1 - sign(s - 13)**2) == 0",
        "abs(t - 1000) == 1000 - t",
        "sign(h - 11)**2 == 1",
        "sign(h - 11)**2 * abs2(h - 11) == abs2(h - 11)",
        "sign(previous(t) - 11)**2 == 1",
        "sign(L - 1) == 1",
        "sign(L - 5)**2 == 1",
        "sign(s - 1)**2 * jackson(exp(t), t, s) == jackson(exp(t), t, s)",
        "subs(sign(t - 11)**2, t, 7 * s) == 1",
        "subs(s * abs(t)**(s - 1), t, 0) == 0",
        "where(t == 11, 0, 1) == 1",
        "round(t + 1) == round(t) + 1",
        "sign(g - 7) == -1",
        "sign(t - 11)**2 * sqrt(s - 100) == sqrt(s - 100)",
    ],
)
def test_a_wrong_proof_would_be_vetoed_by_the_evaluator(monkeypatch, claim):
    for prover in ("proves_quickly", "identical"):
        monkeypatch.setattr(decision, prover, lambda *_: True)
    assert judged.__wrapped__(claim).verdict == "refuted"


def test_sampling_alone_never_proves(monkeypatch):
    for prover in ("proves_quickly", "identical"):
        monkeypatch.setattr(decision, prover, lambda *_: False)
    assert judged.__wrapped__("p + q == q + p").verdict == "undecided"


@pytest.mark.parametrize(
    ("name", "update"),
    [
        ("qlms", "mu * x * conj(e)"),
        ("q-lms", "mu * (q + 1) * e * x / 2"),
        ("q-lmf", "mu * (q**3 + q**2 + q + 1) * e**3 * x / 4"),
        ("q-lms-exact", "mu * x * (2 * e - D) / 2"),
        ("q-lmf-exact", "mu * x * (4 * e**3 - 6 * e**2 * (D) + 4 * e * (D)**2 - (D)**3) / 4"),
        ("sign-sign-lms", "mu * sign(e) * sign(x)"),
    ],
)
def test_updates_are_derived_in_the_form_that_people_write(name, update):
    assert str(derive_filter(name).updates[0].increment) == update.replace("D", "(q - 1) * w * x")


def test_a_spike_is_undecided_for_a_plain_cause():
    reason = judged("sum(spike(L)) == 1").reason
    assert reason == "a proof cannot use which entry of `spike(L)` is the middle one"
