"""The statements of the loop form, and `Code`, which collects them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from quatgrad.codegen.loops.form.terms import Kind, Operand, Term, Variable, as_kind, term
from quatgrad.derive.core.expression import walk


@dataclass(frozen=True)
class Let:
    """A sum with several `turns` is kept in so many parts. Each read and store sees the next."""

    variable: Term
    value: Term
    is_mutable: bool = False
    turns: int = 1


@dataclass(frozen=True)
class Store:
    """`place` is a load or a mutable variable."""

    place: Term
    value: Term


@dataclass(frozen=True)
class Fold:
    """Each variable is the "sum", "largest" or "smallest" of the lanes of its value."""

    kind: str
    variables: tuple[Term, ...]
    values: tuple[Term, ...]


@dataclass(frozen=True)
class Loop:
    """From `start` up to but not including `stop`, or down to it if the step is negative."""

    variable: Term
    start: Term
    stop: Term
    step: Term
    body: tuple["Statement", ...] = ()

    @property
    def is_descending(self) -> bool:
        return (self.step.constant or 0) < 0


@dataclass(frozen=True)
class Across:
    """Over an extent, a register at a time. The last register may reach past its end."""

    variable: Term
    extent: Term
    body: tuple["Statement", ...] = ()


@dataclass(frozen=True)
class EachOutput:
    """Inside it, the kept and the work arrays are those of one output."""

    variable: Term
    body: tuple["Statement", ...] = ()


@dataclass(frozen=True)
class When:
    test: Term
    body: tuple["Statement", ...] = ()


@dataclass(frozen=True)
class Narrowed:
    """Inside it, a register has at most `lanes` lanes."""

    lanes: int
    body: tuple["Statement", ...] = ()


Compound = Loop | Across | EachOutput | When | Narrowed
Statement = Let | Store | Fold | Compound


def flattened(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        if isinstance(statement, Compound):
            yield from flattened(statement.body)


def operands_of(statement: Statement) -> tuple[Term, ...]:
    """The terms that it uses, apart from those of its body."""
    match statement:
        case Let():
            return (statement.value,)
        case Store():
            return statement.place, statement.value
        case Fold():
            return statement.values
        case Loop():
            return statement.start, statement.stop, statement.step
        case Across():
            return (statement.extent,)
        case When():
            return (statement.test,)
        case EachOutput() | Narrowed():
            return ()


def terms_of(statements: Iterable[Statement]) -> Iterator[Term]:
    return walk(*(t for statement in flattened(statements) for t in operands_of(statement)))


class Code:
    def __init__(self) -> None:
        self._statements: list[Statement] = []
        self._serials = Counter[str]()

    def finished(self) -> tuple[Statement, ...]:
        """Without the variables that nothing reads."""
        return _pruned(self._statements, set())

    def _variable(self, label: str, kind: Kind) -> Term:
        self._serials[label] += 1
        return Term("variable", kind, data=Variable(label, self._serials[label]))

    def let(self, label: str, value: Term) -> Term:
        if value.op == "constant":
            return value
        self._statements.append(Let(variable := self._variable(label, value.kind), value))
        return variable

    def mutable(self, label: str, start: Operand, kind: Kind | None = None, turns: int = 1) -> Term:
        variable = self._variable(label, kind or term(start).kind)
        self._statements.append(Let(variable, as_kind(variable.kind, start), True, turns))
        return variable

    def store(self, place: Term, value: Operand) -> None:
        self._statements.append(Store(place, as_kind(place.kind, value)))

    def fold(self, kind: str, labels: Sequence[str], values: Sequence[Term]) -> tuple[Term, ...]:
        variables = tuple(self._variable(label, Kind.REAL) for label in labels)
        self._statements.append(Fold(kind, variables, tuple(values)))
        return variables

    @contextmanager
    def _inside(self, compound: Compound) -> Iterator[None]:
        outer, self._statements = self._statements, []
        yield
        outer.append(replace(compound, body=tuple(self._statements)))
        self._statements = outer

    @contextmanager
    def loop(self, label: str, start: Operand, stop: Operand, step: Operand = 1) -> Iterator[Term]:
        variable = Term("variable", Kind.INDEX, data=Variable(label, 0))
        with self._inside(Loop(variable, term(start), term(stop), term(step))):
            yield variable

    @contextmanager
    def across(self, label: str, extent: Term) -> Iterator[Term]:
        variable = Term("variable", Kind.INDEX, data=Variable(label, 0))
        with self._inside(Across(variable, extent)):
            yield variable

    @contextmanager
    def each_output(self) -> Iterator[Term]:
        variable = Term("variable", Kind.INDEX, data=Variable("output", 0))
        with self._inside(EachOutput(variable)):
            yield variable

    @contextmanager
    def when(self, test: Term) -> Iterator[None]:
        with self._inside(When(test)):
            yield

    @contextmanager
    def narrowed(self, lanes: int) -> Iterator[None]:
        with self._inside(Narrowed(lanes)):
            yield


def _pruned(statements: Sequence[Statement], read: set[Term]) -> tuple[Statement, ...]:
    """Goes backwards, and adds to `read` what it meets."""
    kept = []
    for statement in reversed(statements):
        if isinstance(statement, Compound):
            statement = replace(statement, body=_pruned(statement.body, read))
            if not statement.body:
                continue
        if not isinstance(statement, Let) or statement.variable in read:
            read.update(walk(*operands_of(statement)))
            kept.append(statement)
    return tuple(reversed(kept))
