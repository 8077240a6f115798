"""Prints the loop form as C99."""

import math
from collections.abc import Iterator, Mapping, Sequence

from quatgrad.codegen.loops.form.statements import (
    Across,
    Compound,
    EachOutput,
    Fold,
    Let,
    Loop,
    Narrowed,
    Statement,
    Store,
    When,
    terms_of,
)
from quatgrad.codegen.loops.form.terms import Array, Home, Kind, Size, Term
from quatgrad.codegen.loops.printers.infix import InfixPrinter, numbered
from quatgrad.codegen.naming import Names, identifier
from quatgrad.derive.core.functions import FUNCTIONS

# Names are put in lower case, which keeps them clear of all macros but the few named here.
_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t
    char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval
    constexpr constinit continue decltype default delete do double dynamic_cast else enum explicit
    export extern false float for friend goto if inline int long mutable namespace new noexcept not
    not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires
    restrict return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile wchar_t while xor xor_eq"""
_MACROS = """complex errno far i386 imaginary linux math_errhandling mips near pixel signgam sparc
    stderr stdin stdout sun unix vector"""
_IN_SCOPE = """real lanes mask f own xs ds ys es extras count load store spread below choose live
    is_rest adapts group left least sum_of largest_of smallest_of"""
_MEMBERS = """outputs line limits earlier_outputs earlier_line peak newest blind varies has_begun
    diverged_at rows inputs seen unseen"""
_OF_TWO = {"power": "pow", "angle": "atan2"}
# The functions that the source defines, since C has none that means the same.
_OWN = {"sign": "sign"}
_CALLED = {*_OF_TWO.values(), *_OWN.values(), *(f.c for f in FUNCTIONS.values() if f.c)}
_RESERVED = {
    *f"{_KEYWORDS} {_MACROS} {_IN_SCOPE}".split(),
    *(form.format(name) for name in _CALLED for form in ("{}", "{}f", "lanes_{}")),
}
_SHORT_PASS = 10
_TYPES = {Kind.INDEX: "long", Kind.REAL: "real", Kind.LANES: "lanes"}


def _is_short(body: Sequence[Statement]) -> bool:
    """Whether its loop is worth writing out."""
    is_flat = not any(isinstance(statement, Compound) for statement in body)
    return is_flat and sum(node.op in ("mul", "div") for node in terms_of(body)) <= _SHORT_PASS


def function_name(node: Term) -> str:
    return _OF_TWO.get(node.op) or FUNCTIONS[node.data].c or _OWN[node.data]


class Members:
    """The arrays of a filter, as members of its two structures."""

    def __init__(self) -> None:
        self._names = Names(f"{_KEYWORDS} {_MACROS} {_MEMBERS}".split())

    def name(self, array: Array) -> str:
        return self._names(array, identifier(array.label).lower())

    def path(self, array: Array) -> str:
        if array.home is Home.SIGNAL:
            return array.label
        return f"{'own' if array.home is Home.KEPT else 'f'}->{self.name(array)}"


class CPrinter(InfixPrinter):
    """`lengths` gives the macro of each further length. The other sizes start with `prefix`."""

    def __init__(
        self, members: Members, lengths: Mapping[str, str], *, pads: bool, prefix: str = ""
    ) -> None:
        self._members, self._lengths, self._pads, self._prefix = members, lengths, pads, prefix
        self._names = Names(_RESERVED)

    def declaration(self, array: Array) -> str:
        planes = f"[{array.planes}]" if array.planes > 1 else ""
        size = f"[{self.text(array.size)}]" if array.dimensions else ""
        return f"{self._members.name(array)}{planes}{size}"

    def _block(self, opening: str, body: Sequence[Statement]) -> Iterator[str]:
        is_bare = len(body) == 1 and isinstance(body[0], Store | Loop)
        yield opening if is_bare else f"{opening} {{"
        yield from self.indented(body)
        if not is_bare:
            yield "}"

    def _loop(self, variable: Term, start: str, test: str, step: str) -> str:
        name = self.text(variable)
        move = {"1": f"{name}++", "-1": f"{name}--"}.get(step, f"{name} += {step}")
        return f"for (long {name} = {start}; {name} {test}; {move})"

    def statement(self, statement: Statement) -> Iterator[str]:
        match statement:
            case Let(variable, new, is_mutable):
                kind = _TYPES[variable.kind] if is_mutable else f"const {_TYPES[variable.kind]}"
                yield f"{kind} {self.text(variable)} = {self._bare(new)};"
            case Store(place, new) if place.op == "load" and place.kind is Kind.LANES:
                yield f"store(&{self._element(place)}, {self._bare(new)});"
            case Store(place, new) if new.op == "add" and new.args[0] is place:
                yield f"{self.text(place)} += {self._bare(new.args[1])};"
            case Store(place, new):
                yield f"{self.text(place)} = {self._bare(new)};"
            case Fold(kind, variables, values):
                for variable, new in zip(variables, values, strict=True):
                    yield f"const real {self.text(variable)} = {kind}_of({self.text(new)});"
            case Loop(variable, start, stop, step, body):
                test = f"{'>' if statement.is_descending else '<'} {self.text(stop)}"
                opening = self._loop(variable, self.text(start), test, self.text(step))
                yield from self._block(opening, body)
            case Across(variable, extent, body) if _is_short(body):
                yield from self._block(f"ACROSS({self.text(variable)}, {self.text(extent)})", body)
            case Across(variable, extent, body):
                opening = self._loop(variable, "0", f"< {self.text(extent)}", "LANES")
                yield from self._block(opening, body)
            case When(test, body):
                yield from self._block(f"if ({self._bare(test)})", body)
            case Narrowed(_, body):
                yield from self.lines(body)
            case EachOutput():
                raise NotImplementedError("in C, the caller of a routine chooses its output")

    def _bare(self, node: Term) -> str:
        """Without brackets around the whole."""
        is_bracketed = (
            node.op == "compare"
            or node.op in ("select", "branch")
            and node.args[0].kind is Kind.TEST
        )
        return self.text(node)[1:-1] if is_bracketed else self.text(node)

    def _element(self, load: Term) -> str:
        array, plane = load.data
        path = self._members.path(array) + (f"[{plane}]" if array.planes > 1 else "")
        is_number = not array.dimensions and array.home is not Home.SIGNAL
        return path if is_number else f"{path}[{self.texts(load.args)}]"

    def atom(self, node: Term) -> str:
        data, args = node.data, node.args
        match node.op:
            case "constant" if node.kind is Kind.INDEX:
                return str(data)
            case "constant":
                return real_literal(data)
            case "variable":
                return self._names(data, identifier(numbered(data)).lower())
            case "size" if data is Size.COUNT:
                return "count"
            case "size":
                return self._prefix + (Size.INPUTS if data is Size.ADVANCE else data).name
            case "length":
                return self._lengths[data]
            case "lanes":
                return "LANES"
            case "load":
                element = self._element(node)
                return f"load(&{element})" if node.kind is Kind.LANES else element
            case "padded" if self._pads:
                return f"{self._prefix}PADDED({self.texts(args)})"
            case "padded":
                return self.operand(args[0])
            case "real":
                return f"(real){self.operand(args[0])}"
            case "least" | "spread" | "below" | "live":
                return f"{node.op}({self.texts(args)})"
            case "lane":
                return f"(below({self.text(args[0] + 1)}) & ~below({self.texts(args)}))"
            case "compare":
                return f"({self.text(args[0])} {data} {self.text(args[1])})"
            case "select" if args[0].kind is Kind.MASK:
                return f"choose({self._bare(args[0])}, {self.texts(args[1:])})"
            case "select" | "branch":
                return f"({self._bare(args[0])} ? {self.text(args[1])} : {self.text(args[2])})"
            case "power" | "angle" | "function":
                name = function_name(node)
                if node.kind is Kind.LANES:
                    return f"lanes_{name}({self.texts(args)})"
                return f"{name if name in _OWN else f'MATH({name})'}({self.texts(args)})"
            case _:
                raise NotImplementedError(f"the C printer has no account of `{node.op}`")


def real_literal(number: float, real: str = "real") -> str:
    if math.isinf(number):
        return f"{'-' if number < 0 else ''}({real})INFINITY"
    return f"({real}){number:g}" if float(f"{number:g}") == number else f"({real}){number!r}"
