"""Finds a definition in a value, so that it can be taken as a symbol."""

from quatgrad.derive.core.build.arithmetic import symbol
from quatgrad.derive.core.build.rewriting import rewrite, spelt_out, with_args
from quatgrad.derive.core.expression import Declaration, Expr
from quatgrad.errors import NotationError

_WRAPPERS = ("conj", "involution", "rotate", "T", "H", "part", "re", "element")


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
    meant = spelt_out(defined)

    def rule(each: Expr) -> Expr | None:
        is_alike = each.symbols == defined.symbols and each.shape == defined.shape
        if is_alike and spelt_out(each) is meant:
            return replacement
        if each.op == "window" and rewrite(each.args[0], rule) is not each.args[0]:
            raise NotationError(f"`{defined.name}` cannot be taken as a symbol inside window")
        if (start := _start_of_run(each, meant)) is None:
            return None
        before, after = each.args[:start], each.args[start + len(meant.args) :]
        return rewrite(with_args(each, (*before, defined, *after)), rule)

    return rewrite(value, rule)


def _start_of_run(value: Expr, meant: Expr) -> int | None:
    """Where the operands of a sum or product stand in a row in a longer one, which is flat."""
    count = len(meant.args)
    if value.op != meant.op or value.op not in ("add", "mul") or len(value.args) <= count:
        return None
    operands = tuple(map(spelt_out, value.args))
    return next((n for n in range(len(operands)) if operands[n : n + count] == meant.args), None)
