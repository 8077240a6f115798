"""Derivatives and substitutions."""

from quatgrad.derive.core.algebra import PART_NAMES, Algebra
from quatgrad.derive.core.build.arithmetic import (
    ONE,
    UNITS,
    add,
    fill,
    involution,
    mul,
    projected,
    require_scalars,
    shorthand,
    transpose,
    widest,
)
from quatgrad.derive.core.build.arrays import element, expectation
from quatgrad.derive.core.build.definitions import (
    defined_variable,
    stand_in_for,
    with_definition_replaced,
)
from quatgrad.derive.core.build.entrywise import is_whole, whole_power
from quatgrad.derive.core.build.rewriting import makes, rewrite
from quatgrad.derive.core.expression import (
    MEMORY,
    Expr,
    Sign,
    Wrt,
    node,
    walk,
    walk_with_laws,
)
from quatgrad.derive.core.shapes import Shape, broadcast
from quatgrad.errors import NotationError

_MOVES = ("jackson", "jackson_through", "subs", "subs_structured")
_BINDERS = ("derivative", "diff", "jacobian", "involution_grad", *_MOVES)


@makes("derivative", takes_data=True)
def diff(value: Expr, variable: Expr, side: str = "left") -> Expr:
    if side not in ("left", "right"):
        raise NotationError('side is "left" or "right"')
    if (defined := defined_variable(variable)) is not None:
        return shorthand(
            "derivative", (value, variable), _in_definition(value, variable, defined, side), side
        )
    target, conjugate, is_row, component = variable.unnamed, False, False, None
    rotors: list[Expr] = []
    if target.op in ("part", "re"):
        target, component = target.args[0].unnamed, target.data or 0
    while component is None and target.op in ("conj", "involution", "rotate", "T", "H"):
        conjugate ^= target.op in ("conj", "H")
        is_row ^= target.op in ("T", "H")
        rotors += target.args[1:]
        target = target.args[0].unnamed
    whole = target.args[0].unnamed if target.op == "element" else target
    if whole.op != "symbol":
        raise NotationError(
            "differentiate with respect to a declared symbol w, conj(w), involution(w, i), "
            "rotate(w, m), the conj of either, T(w), H(w), a component such as w.b, "
            "or a defined name"
        )
    if rotors and whole.algebra is not Algebra.QUATERNION:
        raise NotationError(f"`{whole.name}` is {whole.algebra.label}; only a quaternion rotates")
    if component is not None and component >= whole.algebra:
        cause = f"`{whole.name}` is {whole.algebra.label} and has no part .{PART_NAMES[component]}"
        raise NotationError(cause)
    require_scalars("the rotation in a derivative", *rotors)
    _require_unstructured(whole)
    if _meets_expectation(value, whole, *rotors):
        return expectation(diff(value.unnamed.args[0], variable, side))
    wrt = Wrt(conjugate, side == "right", component)
    if is_row and value.shape.is_column and target.shape.is_column:
        derivative = jacobian(value, whole, mul(*rotors), wrt)
    else:
        derivative = partial(value, whole, mul(*rotors), wrt)
        if target is not whole:
            derivative = element(derivative, target.data)
        if is_row and not target.is_scalar:
            derivative = transpose(derivative)
    return shorthand("derivative", (value, variable), derivative, side)


def _in_definition(value: Expr, variable: Expr, defined: Expr, side: str) -> Expr:
    if not defined.symbols:
        raise NotationError(f"`{defined.name}` is a constant; declare it as a symbol to vary it")
    if value.unnamed.op == "E" and defined.random_symbols:
        _require_laws_free_of(value, defined)
        return expectation(diff(value.unnamed.args[0], variable, side))
    outer, stand_in = _with_stand_in(value, defined)
    if _differentiates_through(outer, stand_in, defined):
        raise NotationError(
            f"`{defined.name}` cannot be taken as a symbol inside another derivative or subs"
        )
    if not outer.varies_with(stand_in) and outer.symbols & defined.symbols:
        raise NotationError(
            f"`{value}` is not written in terms of `{defined.name}`, so it has no derivative in it"
        )
    return subs(diff(outer, rewrite(variable, {defined: stand_in}.get), side), stand_in, defined)


def _with_stand_in(value: Expr, defined: Expr) -> tuple[Expr, Expr]:
    """The value with a new symbol for a definition, whether that is named or spelt out."""
    stand_in = stand_in_for(defined, value)
    outer = with_definition_replaced(value, defined, stand_in)
    _require_laws_free_of(outer, defined)
    return outer, stand_in


def _differentiates_through(outer: Expr, stand_in: Expr, defined: Expr) -> bool:
    return any(
        node.args[0].varies_with(stand_in) and node.args[1].symbols & defined.symbols
        for node in walk(outer)
        if node.op in _BINDERS
    )


def _require_unstructured(variable: Expr) -> None:
    if variable.data.structure:
        raise NotationError(
            f"`{variable.name}` is {variable.data.structure}, so its entries cannot vary one at a "
            "time; differentiate with respect to a plain matrix"
        )


def _require_laws_free_of(value: Expr, variable: Expr) -> None:
    """For a defined variable, any symbol that it holds counts."""
    means = [each for each in walk(value) if each.op == "E"]
    for held in (each for each in walk_with_laws(*means) if each.is_random):
        if not variable.symbols.isdisjoint(walk(*held.data.law.stated)):
            raise NotationError(
                f"the distribution of `{held.name}` depends on `{variable.name}`, so diff, jackson "
                f"and subs in `{variable.name}` cannot pass through E"
            )


def _moving_with(variable: Expr, value: Expr) -> set[Expr]:
    """The variable, and each symbol that a subs or jackson in the value makes depend on it."""
    moving = {variable}
    for each in reversed(list(walk(value))):
        if each.op in _MOVES and not moving.isdisjoint(each.args[2].symbols):
            moving.add(each.args[1])
    return moving


def _for_any_sign(value: Expr, variable: Expr) -> Expr:
    """With each power to a length in the form that a negative base allows."""
    moving = _moving_with(variable, value)

    def rule(each: Expr) -> Expr | None:
        if each.op == "power" and is_whole(each.args[1]) and each.symbols & moving:
            return whole_power(rewrite(each.args[0], rule), each.args[1])
        return None

    return rewrite(value, rule) if "power" in value.ops and variable.sign else value


def _meets_expectation(value: Expr, variable: Expr, *others: Expr) -> bool:
    """Whether an operation in `variable` must be moved inside the E that `value` is.

    One that involves no random symbol stays outside, where it means the same.
    """
    _require_laws_free_of(value, variable)
    means = [node for node in walk(value) if node.op == "E"]
    is_random = any(each.random_symbols for each in (variable, *others))
    moving = _moving_with(variable, value)
    if not is_random or not any(mean.symbols & moving for mean in means):
        return False
    if value.unnamed.op != "E":
        raise NotationError(
            "with a random symbol, write diff, jackson and subs inside each E, and not around it"
        )
    return True


def _derivative_shape(value: Expr, variable: Expr) -> Shape:
    if not (value.is_scalar or variable.is_scalar):
        raise NotationError(
            f"mismatched shapes: cannot differentiate {value.shape} with respect to "
            f"{variable.shape}; one of them must be a scalar, or write diff(v, T(w))"
        )
    return variable.shape if value.is_scalar else value.shape


@makes("diff", takes_data=True)
def partial(value: Expr, variable: Expr, rotor: Expr, wrt: Wrt) -> Expr:
    algebra = value.algebra if wrt.part is not None else widest(value, variable)
    shape = _derivative_shape(value, variable)
    return node("diff", (value, variable, rotor), wrt, algebra=algebra, shape=shape)


@makes("jacobian", takes_data=True)
def jacobian(value: Expr, variable: Expr, rotor: Expr, wrt: Wrt) -> Expr:
    """Entry (m, n) is the derivative of value[m] in variable[n]."""
    shape = Shape(value.shape.rows, variable.shape.rows)
    args = (value, variable, rotor)
    return node("jacobian", args, wrt, algebra=widest(value, variable), shape=shape)


@makes("involution_grad")
def involution_grad(value: Expr, variable: Expr) -> Expr:
    if variable.unnamed.op != "symbol" or variable.algebra is not Algebra.QUATERNION:
        raise NotationError("involution_grad is taken with respect to a Quaternion symbol")
    meaning = add(*(diff(value, involution(variable, axis)) for axis in UNITS[1:]))
    return shorthand("involution_grad", (value, variable), meaning)


def _checked_jackson_base(variable: Expr, q: Expr) -> Expr:
    if variable.op != "symbol" or not variable.is_real:
        raise NotationError("jackson is taken with respect to a declared real symbol")
    _require_unstructured(variable)
    if not q.is_scalar and q.shape != variable.shape:
        raise NotationError(
            f"mismatched shapes: q is {q.shape}, but must be a scalar or match `{variable.name}`"
        )
    return projected(q, Algebra.REAL)


def jackson(value: Expr, variable: Expr, q: Expr) -> Expr:
    variable = variable.unnamed
    q = _checked_jackson_base(variable, q)
    if _meets_expectation(value, variable, q):
        return expectation(jackson(value.unnamed.args[0], variable, q))
    return _jackson(value if q.sign else _for_any_sign(value, variable), variable, q)


@makes("jackson")
def _jackson(value: Expr, variable: Expr, q: Expr) -> Expr:
    shape = broadcast("jackson", _derivative_shape(value, variable), q.shape)
    return node("jackson", (value, variable, q), algebra=value.algebra, shape=shape)


@makes("jackson_through")
def jackson_through(value: Expr, variable: Expr, q: Expr, inner: Expr) -> Expr:
    variable = variable.unnamed
    q = _checked_jackson_base(variable, q)
    _derivative_shape(value, variable)
    if inner.op != "name" or not (inner.is_real and inner.is_scalar):
        raise NotationError("through= takes the name of a defined real scalar, such as the error e")
    if _meets_expectation(value, variable, q, inner):
        return expectation(jackson_through(value.unnamed.args[0], variable, q, inner))
    outer, stand_in = _with_stand_in(value, inner)
    if outer.varies_with(variable) or _differentiates_through(outer, stand_in, inner):
        raise NotationError(
            f"with through={inner.name}, the cost may depend on `{variable.name}` "
            f"only through `{inner.name}`"
        )
    meaning = mul(subs(_jackson(outer, stand_in, q), stand_in, inner), diff(inner, variable))
    return shorthand("jackson_through", (value, variable, q, inner), meaning)


@makes("subs")
@makes("subs_structured")
def subs(value: Expr, variable: Expr, replacement: Expr) -> Expr:
    if variable.op != "symbol":
        raise NotationError("subs replaces a declared symbol, not a defined name or an expression")
    if not replacement.is_scalar and replacement.shape != variable.shape:
        raise NotationError(
            f"mismatched shapes: `{variable.name}` is {variable.shape}, "
            f"but its replacement is {replacement.shape}"
        )
    if any(e.op in MEMORY and variable in walk(e) for e in walk(value)):
        raise NotationError(f"subs cannot replace `{variable.name}` inside previous or window")
    replacement = projected(replacement, variable.algebra)
    if _meets_expectation(value, variable, replacement):
        return expectation(subs(value.unnamed.args[0], variable, replacement))
    if variable.data.structure:
        # The replacement need not have the structure, so nothing may count on it.
        plain = stand_in_for(variable, value)
        meaning = subs(rewrite(value, {variable: plain}.get), plain, replacement)
        return shorthand("subs_structured", (value, variable, replacement), meaning)
    sign = value.sign
    if replacement.sign < variable.sign:
        value, sign = _for_any_sign(value, variable), Sign.ANY
    if any(each.op in ("pow", "power", "whole_power") for each in walk(value)):
        # Where a pole cancels, the limit of a positive value may be zero.
        sign = min(sign, Sign.NONNEGATIVE)
    args = (value, variable, replacement)
    return node("subs", args, algebra=value.algebra, shape=value.shape, sign=sign)


def with_base_one(substitution: Expr) -> Expr | None:
    """`subs(f, q, 1)` with the 1 put straight into f, where a Jackson derivative of base 1 is the
    ordinary one. None for any other substitution, or if f also differentiates or replaces q.
    """
    value, variable, replacement = substitution.args
    if replacement.constant != 1 or "jackson" not in value.ops or not variable.is_real:
        return None
    binders = (e for e in walk(value) if e.op in _BINDERS)
    if any(e.args[1].varies_with(variable) for e in binders):
        return None
    try:
        return rewrite(value, {variable: fill(ONE, variable.shape)}.get)
    except NotationError:
        return None
