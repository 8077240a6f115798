"""Finds a definition in a value, so that it can be taken as a symbol."""

from functools import lru_cache

from quatgrad.derive.core.build.arithmetic import symbol
from quatgrad.derive.core.build.rewriting import rewrite, spelt_out, with_args
from quatgrad.derive.core.expression import Declaration, Expr
from quatgrad.errors import NotationError

_WRAPPERS = ("conj", "involution", "rotate", "T", "H", "part", "re", "element")
_FLAT = ("add", "mul")


def defined_variable(variable: Expr) -> Expr | None:
    """The name in `e`, `conj(e)` and so on, unless it is only another spelling of a symbol."""
    names, current = [], variable
    while current.op == "name" or current.op in _WRAPPERS:
        if current.op == "name":
            names.append(current)
        current = current.args[0]
    return names[0] if names and current.op != "symbol" else None


def stand_in_for(model: Expr, within: Expr) -> Expr:
    """A symbol of the model's algebra and shape, of which nothing else is declared."""
    # No written name holds a prime, so this symbol cannot meet one of the user's.
    return symbol(Declaration(model.name + "'" * (within.depth + 1), model.algebra, model.shape))


def with_definition_replaced(value: Expr, defined: Expr, replacement: Expr) -> Expr:
    """Wherever it is named or spelt out, alone or as part of a longer sum or product."""
    meant = _as_if_typed(defined)

    def rule(each: Expr) -> Expr | None:
        is_alike = each.symbols == defined.symbols and each.shape == defined.shape
        if is_alike and _as_if_typed(each) is meant:
            return replacement
        if each.op == "window" and rewrite(each.args[0], rule) is not each.args[0]:
            raise NotationError(f"`{defined.name}` cannot be taken as a symbol inside window")
        if (run := _run_of(meant, each)) is None:
            return None
        operands = (*each.args[: run.start], defined, *each.args[run.stop :])
        return rewrite(with_args(each, operands), rule)

    return rewrite(value, rule)


@lru_cache(maxsize=1024)
def _as_if_typed(value: Expr) -> Expr:
    """As the reader takes it with no names: (a + b) + c is then the one sum a + b + c."""

    def rule(each: Expr) -> Expr | None:
        if each.op not in _FLAT:
            return None
        first, *rest = map(_as_if_typed, each.args)
        return with_args(each, (*_operands(first, each.op), *rest))

    return rewrite(spelt_out(value), rule)


def _operands(value: Expr, op: str) -> tuple[Expr, ...]:
    return value.args if value.op == op else (value,)


def _run_of(meant: Expr, value: Expr) -> range | None:
    """Where the operands of a sum or product stand in a row in a longer one."""
    if value.op != meant.op or value.op not in _FLAT:
        return None
    operands = list(map(_as_if_typed, value.args))
    for start, first in enumerate(operands):
        leading = _operands(first, value.op)
        run = range(start, start + 1 + len(meant.args) - len(leading))
        if len(run) > 1 and (*leading, *operands[start + 1 : run.stop]) == meant.args:
            return run
    return None
