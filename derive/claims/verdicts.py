"""Gives each claim its verdict, and the factor, witness, correction or reason for it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal

from quatgrad.derive.claims.corrections import correction
from quatgrad.derive.claims.decision import Question
from quatgrad.derive.claims.exclusions import Exclusion, exclusions
from quatgrad.derive.claims.hints import Mender
from quatgrad.derive.claims.missing import missing_assumption
from quatgrad.derive.components.prover import Pole
from quatgrad.derive.core import build
from quatgrad.derive.core.expression import Expr
from quatgrad.derive.core.limits import TooLarge, Undecidable
from quatgrad.derive.core.relations import Relation
from quatgrad.derive.notation.document import Claim, Document
from quatgrad.derive.numeric.comparisons import Comparison
from quatgrad.derive.numeric.shrinking import simplest
from quatgrad.derive.numeric.witness import Witness, witness

Verdict = Literal["proved", "scaled", "refuted", "undecided"]


@dataclass(frozen=True)
class Judgement:
    """The verdict on one claim. What does not apply is None.

    `mended` is the right side after the edit that the hint names, proved in its place.
    """

    claim: Claim = field(repr=False)
    verdict: Verdict
    step: int | None = None
    factor: str | None = None
    witness: Witness | None = None
    correction: Expr | None = None
    hint: str | None = None
    reason: str | None = None
    exclusions: tuple[Exclusion, ...] | None = None
    mended: Expr | None = None

    @property
    def label(self) -> str:
        return self.claim.label

    @property
    def line(self) -> int:
        return self.claim.line

    @property
    def correct(self) -> str | None:
        """The left side of the failing step, simplified, in the notation."""
        return None if self.correction is None else str(self.correction)

    @property
    def assumptions(self) -> list[str]:
        """Those in force, in the notation."""
        return list(map(str, self.claim.assumptions))

    @property
    def excludes(self) -> list[str] | None:
        """For a proof, the conditions under which a side is undefined."""
        return None if self.exclusions is None else list(map(str, self.exclusions))

    def as_json(self) -> dict[str, Any]:
        keys = ("label", "line", "verdict", "step", "factor", "correct", "hint", "reason")
        return {key: getattr(self, key) for key in (*keys, "assumptions", "excludes")} | {
            "claim": str(self.claim) or None,
            "witness": self.witness and self.witness.as_json(),
        }


@dataclass(frozen=True)
class Report:
    document: Document = field(repr=False)
    claims: tuple[Judgement, ...]

    @property
    def all_proved(self) -> bool:
        return all(claim.verdict == "proved" for claim in self.claims)

    def as_json(self) -> dict[str, Any]:
        return {"file": self.document.origin, "claims": [c.as_json() for c in self.claims]}


def check_document(document: Document) -> Report:
    return Report(document, tuple(judge(claim, document) for claim in document.claims))


def judge(claim: Claim, document: Document) -> Judgement:
    if claim.refusal:
        return Judgement(claim, "undecided", reason=claim.refusal)
    excluded: dict[Exclusion, None] = {}
    for step, link in enumerate(claim.links, start=1):
        try:
            judgement = _judge_link(claim, document, link)
        except Pole as pole:
            raise document.error(str(pole), claim.line) from None
        except Undecidable as obstacle:
            judgement = Judgement(claim, "undecided", reason=str(obstacle))
        except TooLarge as limit:
            judgement = Judgement(claim, "undecided", reason=limit.cause)
        except RecursionError:
            judgement = Judgement(claim, "undecided", reason="the claim nests too deeply")
        if judgement.verdict != "proved":
            return replace(judgement, step=step if len(claim.sides) > 2 else None)
        excluded |= dict.fromkeys(judgement.exclusions or ())
    return Judgement(claim, "proved", exclusions=tuple(excluded))


def _judge_link(claim: Claim, document: Document, link: Relation) -> Judgement:
    asked = link._replace(sign="==") if link.sign == "!=" else link
    question = Question(asked, claim.assumptions)
    found = question.counterexample()
    if link.sign == "!=":
        if found is None:
            return Judgement(claim, "refuted", reason="the sides are identically equal")
        return Judgement(claim, "proved")
    if found is None:
        return Judgement(claim, "proved", exclusions=tuple(exclusions(question)))
    points = [simplest(question.search, found), found]
    with suppress(Undecidable):
        if sum(found.point.lengths.values()) <= len(found.point.lengths):
            points += islice(question.search.afresh(share=8).comparisons(2, 2, tries=3), 1)
    return _scaled(claim, question, points) or _refuted(claim, document, question, points)


def _scaled(claim: Claim, question: Question, points: list[Comparison]) -> Judgement | None:
    left, sign, right = question.relation
    ratio = points[0].ratio if sign == "==" else None
    if not ratio or not all(found.has_ratio(ratio) for found in points):
        return None
    multiple = build.mul(build.number(ratio), right)
    rescaled = Question(Relation(left, sign, multiple), claim.assumptions)
    with suppress(Undecidable):
        if rescaled.counterexample() is None:
            excluded = tuple(exclusions(rescaled))
            return Judgement(claim, "scaled", factor=str(ratio), exclusions=excluded)
    return None


def _refuted(
    claim: Claim, document: Document, question: Question, points: list[Comparison]
) -> Judgement:
    """The first of the points is the witness."""
    left, sign, right = question.relation
    mender = Mender(question, points)
    power = mender.matrix_power()
    edit, mended = mender.edit()
    missing, correct = missing_assumption(question), None
    if sign == "==":
        names = {n: e for n, e in document.names.items() if document.lines[n] <= claim.line}
        correct = correction(left, names, mended, claim.assumptions, right)
        correct = correct if mender.has_value(correct) else left
        edit = edit or (None if missing else mender.positive_factor(correct))
        if not (edit or missing) and right.has_calculus and not left.has_calculus:
            worked = correction(right, names, None, claim.assumptions)
            edit = None if worked.has_calculus else f"the right side works out to `{worked}`"
    return Judgement(
        claim,
        "refuted",
        witness=witness(question.search, points[0]),
        correction=correct,
        mended=mended,
        hint="; ".join(filter(None, (missing, edit, power))) or None,
    )
