"""Rebuilds expressions with some of their parts replaced."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from quatgrad.derive.core.expression import (
    MEMORY,
    Expr,
)

_Constructor = TypeVar("_Constructor", bound=Callable[..., Expr])
_CONSTRUCTORS: dict[str, tuple[Callable[..., Expr], bool]] = {}


def makes(op: str, *, takes_data: bool = False) -> Callable[[_Constructor], _Constructor]:
    """Marks the constructor that rebuilds an op from its arguments, and then perhaps its data."""

    def register(constructor: _Constructor) -> _Constructor:
        _CONSTRUCTORS[op] = constructor, takes_data
        return constructor

    return register


def operations() -> list[str]:
    """Every op that has arguments, apart from a defined name."""
    return list(_CONSTRUCTORS)


def with_args(expr: Expr, args: tuple[Expr, ...]) -> Expr:
    """The same operation on other arguments. A name whose value changes is dropped."""
    if args == expr.args:
        return expr
    if expr.op == "name":
        return args[0]
    constructor, takes_data = _CONSTRUCTORS[expr.op]
    return constructor(*args, expr.data) if takes_data else constructor(*args)


def _loses_its_variable(expr: Expr, args: tuple[Expr, ...]) -> bool:
    """Whether it is a derivative in or through a defined name, and that name has changed."""
    if expr.op == "jackson_through":
        return args[3].op != "name"
    if expr.op != "derivative" or expr.meaning is None:
        return False
    return expr.meaning.op in ("subs", "E") and args[1] is not expr.args[1]


def rewrite(expr: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """Replace, from the top down, each node for which `rule` gives one. The past is left alone."""
    done: dict[Expr, Expr] = {}

    def visit(current: Expr) -> Expr:
        if current not in done:
            if (replacement := rule(current)) is not None:
                done[current] = replacement
            elif current.op in MEMORY:
                done[current] = current
            else:
                args = tuple([visit(arg) for arg in current.args])
                if current.meaning is not None and _loses_its_variable(current, args):
                    done[current] = visit(current.meaning)
                else:
                    done[current] = with_args(current, args)
        return done[current]

    return visit(expr)


@lru_cache(maxsize=1024)
def spelt_out(expr: Expr) -> Expr:
    """With each defined name replaced by what it stands for. The past is left alone."""
    return rewrite(expr, lambda each: spelt_out(each.args[0]) if each.op == "name" else None)
