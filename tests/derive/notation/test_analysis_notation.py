"""Matrices, random symbols, assumptions and new values, as the reader takes them."""

import pytest

from quatgrad.derive.claims.verdicts import check_document
from quatgrad.derive.core.printing import type_text
from quatgrad.derive.notation.reader import read_text
from quatgrad.derive.notation.statements import DocumentReader
from quatgrad.errors import NotationError

NAMES = (
    "t: Real; s: Positive; z: Complex; q: Quaternion; u: Real[L]; h: Complex[L]; W: Real[L, M]; "
    "R: Hermitian(Complex[L, L]); x: Random(Real[L]); v: Random(Real, cov=s)\n"
)


def test_assumptions_hold_for_their_block_and_names_outlive_it():
    claims = read_text(
        NAMES + "with assuming(0 < t < 1, independent(x, v)):\n"
        "    a = t\n"
        "    with assuming(s == 2):\n"
        "        assume(L > 3)\n"
        "        assert a < s\n"
        "    assert a <= 1 == 1\n"
        "assert a > 0\n"
        "assume(E(v) == 0)\n"
        "assert a >= 0\n"
    ).claims
    outer = ["0 < t < 1", "independent(x, v)"]
    assert [list(map(str, claim.assumptions)) for claim in claims] == [
        [*outer, "s == 2", "L > 3"],
        outer,
        [],
        ["E(v) == 0"],
    ]
    assert [link.sign for link in claims[1].links] == ["<=", "=="]


def test_a_claim_under_an_assumption_past_a_limit_is_refused_alone():
    claims = read_text(NAMES + "with assuming(t**5000 < 1):\n  assert t < 1\nassert t == t").claims
    assert "in an assumption" in claims[0].refusal
    assert claims[1].refusal is None


@pytest.mark.parametrize(
    "kind",
    [
        "Unitary(Quaternion[2 * L, 2 * L])",
        "Random(Complex[L], mean=h, cov=R)",
        "Random(Real, symmetric=True)",
        "Gaussian(Complex[L], cov=s * eye(L), proper=False)",
        "Gaussian(Quaternion)",
        "Between(0, 0.5)[L]",
    ],
)
def test_a_type_prints_as_it_was_written(kind):
    assert type_text(read_text(f"{NAMES}a: {kind}").names["a"]) == kind


def test_a_file_may_bind_the_name_of_a_function_and_still_call_it():
    document = read_text("pi: Real; gamma: Positive; E = gamma(gamma) * pi; max = max(E, E(pi))")
    assert document.names["pi"].op == "symbol"
    assert str(document.names["max"].unnamed) == "max(E, E(pi))"


def test_a_value_counts_as_real_if_that_can_be_proved():
    (claim,) = read_text(NAMES + "assert H(h) @ R @ h >= 0").claims
    assert claim.sides[0].is_real


@pytest.mark.parametrize(
    ("claim", "verdicts"),
    [
        ("a = H(h) @ R @ h\nassert diff(log(a), a) == 1 / a", {"proved"}),
        ("a = z + conj(z)\nassert diff(abs2(a), a) == 2 * a", {"proved"}),
        ("a = z + 1\nassert diff(abs2(a), a) == conj(a)", {"proved"}),
        ("a = E(v**2 * t)\nassert diff(a**2, a) == 2 * a", {"proved"}),
        ("b = sum(u); a = t - b\nassert diff(a * (t - sum(u)), a) == 2 * a", {"proved"}),
        ("b = sum(u); a = t - b\nassert diff(diff(a**2, a), b) == -2", {"proved"}),
        ("a = v - t\nassert diff(E(a**2), a) == 2 * E(a)", {"proved"}),
        (
            "a = 2 * t; g: Gaussian(Real)\nassert diff(E(sign(g - a)), a) == 0",
            {"refuted", "undecided"},
        ),
    ],
)
def test_a_derivative_in_a_defined_name(claim, verdicts):
    assert check_document(read_text(NAMES + claim)).claims[0].verdict in verdicts


def test_either_kind_of_update_gives_a_new_value():
    document = read_text(
        "K: Length = 2; w: Real[L]; s: Positive; P: PositiveDefinite(Real[L, L]) = eye(L) / s\n"
        "P.next = 2 * P\nw += P.next @ w\nassert w.next == w"
    )
    by_value, by_change = document.updates
    assert (str(by_value.new_value), by_change.replacement) == ("2 * P", None)
    assert str(document.claims[0].sides[0].unnamed) == "w + P.next @ w"
    assert str(document.starts["P"]) == "eye(L) / s"
    assert (document.settable_lengths, document.defaults["K"]) == (("K",), 2)


def test_reading_goes_on_after_a_bad_statement():
    reader = DocumentReader("paper")
    with pytest.raises(NotationError, match="paper, line 7"):
        reader.read_source("a: Hermitian(Real)", first_line=7)
    reader.read_source("a: Real\nassert a == a", first_line=9)
    assert reader.claims[0].line == 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("assert z < 1", "a side of `<` must be real"),
        ("assert inv(W) == W", "inv needs a square matrix"),
        ("assert trace(u) == 0", "trace needs a square matrix"),
        ("assert diag(W) == 0", "a column or a square matrix"),
        ("assert max(z, 1) == 1", "must be real"),
        ("assert angle(q) == 0", "must be complex"),
        ("assert where(t, 1, 0) == 1", "starts with one comparison"),
        ("assert (1 if t > 0 else 0) == 1", "written where"),
        ("assert diff(trace(R), R) == 0", "cannot vary one at a time"),
        ("assert diff(E(v**2), s) == 1", "the distribution of `v` depends on `s`"),
        ("assert subs(v + E(v), v, 0) == 0", "inside each E"),
        ("a = s**2; g: Gaussian(Real, cov=a)\nassert diff(E(g**2), a) == 0", "depends on `a`"),
        ("a = 2 * t; g: Random(Real, mean=a)\nassert diff(2 * E(g), a) == 0", "depends on `a`"),
        ("a = 2\nassert diff(t**a, a) == 0", "`a` is a constant"),
        ("B: Complex[L, L]\nassert subs(exp(H(h) @ R @ h), R, B) == 1", "once `R` leaves what was"),
        ("assume(v > 0)", "only inside E"),
        ("assume(u != 0)", "only scalars"),
        ("assume(t > 0 and t < 1)", "put a comma"),
        ("assume(independent(x, u))", "`u` is not one"),
        ("assume(independent(x, (v, x)))", "twice"),
        ("assume(independent(x))", "two or more"),
        ("assuming(t > 0)", "write assume"),
        ("with t > 0:\n  pass", "with assuming"),
        ("a: Hermitian(Real[L, M])", "square"),
        ("a: Hermitian", "wraps the type"),
        ("a: Random(Real[L, L])", "a scalar or a column"),
        ("a: Random(Positive)", "and no other type"),
        ("a: Gaussian(Real, mean=1)", "zero mean"),
        ("a: Gaussian(Real[L], cov=s)", r"cov=s \* eye\(L\)"),
        ("a: Random(Real, cov=-1)", "cannot be negative"),
        ("a: Random(Real, mean=v)", "cannot hold a random symbol"),
        ("a: Random(Real, mean=1, symmetric=True)", "has mean 0"),
        ("a: Random(Real, mean=z)", "must be real"),
        ("a: Real = t + 1", "a definition has no type"),
        ("a: PositiveDefinite(Real[L, L]) = 100", "multiply it by eye"),
        ("K: Length = 0", "positive integer"),
        ("u += u.next", "only below an update"),
        ("u += 1\nu.next = u", "already updated"),
        ("u.next = W", "mismatched shapes"),
    ],
)
def test_bad_input_is_told_the_cause(text, cause):
    with pytest.raises(NotationError, match=cause) as caught:
        read_text(NAMES + text)
    assert caught.value.line >= 2
