"""What a filter does in some samples, with no order yet."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from quatgrad.codegen.loops.graph.values import Rule, Value, rebuilt, rewritten
from quatgrad.derive.core.expression import walk


@dataclass(frozen=True)
class Effects:
    """Every value reads memory as it was before, and each of `stores` is written afterwards.

    `advances` change memory of their own, such as a window, so they run even if nothing reads
    them. `carried` maps places to reductions that share a pass with the stores. `mirrors` are the
    lower blocks of Hermitian matrices, which are copied across the diagonal at the very end.
    Just before the stores, each place in `factors` is multiplied by a scalar that is mostly 1.
    """

    stores: Mapping[Value, Value] = field(default_factory=dict)
    advances: tuple[Value, ...] = ()
    carried: Mapping[Value, Value] = field(default_factory=dict)
    mirrors: tuple[Value, ...] = ()
    labels: Mapping[Value, str] = field(default_factory=dict)
    factors: Mapping[Value, Value] = field(default_factory=dict)

    @property
    def roots(self) -> tuple[Value, ...]:
        written = *self.stores.values(), *self.advances, *self.factors.values()
        return *written, *self.carried.values()

    def values(self) -> Iterator[Value]:
        return walk(*self.roots)

    def rewrite(self, rule: Rule) -> "Effects":
        """The outermost match wins."""
        return self._mapped(rewritten(*self.roots, rule=rule))

    def rebuild(self, rule: Rule) -> "Effects":
        """From the leaves up."""
        return self._mapped(rebuilt(*self.roots, rule=rule))

    def _mapped(self, new: Mapping[Value, Value]) -> "Effects":
        return Effects(
            {place: new[stored] for place, stored in self.stores.items()},
            tuple(new[advance] for advance in self.advances),
            {place: new[reduction] for place, reduction in self.carried.items()},
            self.mirrors,
            {new.get(old, old): label for old, label in self.labels.items()},
            {place: new[factor] for place, factor in self.factors.items()},
        )


@dataclass(frozen=True)
class Schedule:
    """Filters a stretch that has no gap: `start`, `step` for each `samples` samples, `finish`.

    A step may read the regressors of the next step, and does not use them if there is none.
    `finish` sees the sample after the last as the current one. The stretch must follow `lead`
    samples with no gap, and as many more as the `lead_lengths` add up to.

    `lines` are functions of x with a plane of the delay line each, and `correlations` the terms
    whose sums over the regressor are kept in a table, for so many `lags` each.

    If it `is_streaming`, the cells stay in variables and each window slides along a line, for the
    length of the stretch.
    """

    step: Effects
    start: Effects = Effects()
    finish: Effects = Effects()
    samples: int = 1
    lead: int = 0
    lead_lengths: tuple[str, ...] = ()
    lines: tuple[Value, ...] = ()
    correlations: tuple[Value, ...] = ()
    lags: int = 0
    is_streaming: bool = False

    @property
    def sections(self) -> tuple[Effects, Effects, Effects]:
        return self.start, self.step, self.finish

    def rewrite(self, rule: Rule) -> "Schedule":
        start, step, finish = (section.rewrite(rule) for section in self.sections)
        return replace(self, start=start, step=step, finish=finish)
