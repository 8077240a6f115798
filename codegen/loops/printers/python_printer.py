"""Prints the loop form as Python that runs on `support.frames.Frame`."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from quatgrad.codegen.kernel import Kernel
from quatgrad.codegen.loops.form.addresses import Memory
from quatgrad.codegen.loops.form.statements import (
    Across,
    EachOutput,
    Fold,
    Let,
    Loop,
    Narrowed,
    Statement,
    Store,
    When,
    flattened,
    terms_of,
)
from quatgrad.codegen.loops.form.terms import Array, Home, Kind, Size, Term, term
from quatgrad.codegen.loops.graph.values import ROW
from quatgrad.codegen.loops.printers.infix import InfixPrinter, numbered
from quatgrad.codegen.loops.support.areas import setting
from quatgrad.codegen.naming import Names
from quatgrad.codegen.rendering import PYTHON_KEYWORDS
from quatgrad.derive.core.functions import FUNCTIONS

_RESERVED = PYTHON_KEYWORDS | {"f", "s", "math", "abs"}
_OF_TWO = {"power": "math.pow", "angle": "math.atan2"}


class PythonRoutine(NamedTuple):
    name: str
    purpose: str
    lines: list[str]


class PythonModule:
    """Prints the routines of one filter, and then the arrays that they turned out to need."""

    def __init__(self, kernel: Kernel, memory: Memory) -> None:
        self._memory, self._lengths = memory, [length.name for length in kernel.lengths]
        self._keys = {array: key for key, array in memory.state.items()}
        self._keys |= {array: setting(keyword) for keyword, array in memory.settings.items()}
        self.routines: list[PythonRoutine] = []

    def _key(self, array: Array) -> str:
        key = self._keys.setdefault(array, f"{array.label} {len(self._keys)}")
        return json.dumps(key, ensure_ascii=False)

    def add(self, name: str, purpose: str, statements: Sequence[Statement]) -> None:
        printer = _Printer(self._lengths, statements)
        loads = (node.data.array for node in terms_of(statements) if node.op == "load")
        lines = [
            f"{printer.unpacked(array)} = f.planes({self._key(array)})"
            for array in dict.fromkeys(loads)
            if array.home is not Home.SIGNAL
        ]
        lines += printer.strides(statements)
        self.routines.append(PythonRoutine(name, purpose, lines + printer.lines(statements)))

    def areas(self) -> list[str]:
        """The entries of a dictionary of `Area`."""
        printer, lines = _Printer(self._lengths, ()), []
        for array in self._memory.arrays:
            fields = [json.dumps(array.home.value), printer.text(array.size), str(array.planes)]
            if array.home is Home.KEPT:
                fields.append(f"({printer.texts(self._strides(array))})")
            lines.append(f"{self._key(array)}: Area({', '.join(fields)}),")
        return lines

    def _strides(self, array: Array) -> tuple[Term, Term]:
        axes = self._memory.axes[self._keys[array]]
        if len(axes) < 2:
            return term(1), term(1)
        steps = array.dimensions[1], term(1)
        return steps if axes[0].name == ROW else (steps[1], steps[0])


class _Printer(InfixPrinter):
    def __init__(self, lengths: list[str], statements: Sequence[Statement]) -> None:
        self._lengths, self._names = lengths, Names(_RESERVED)
        self._strides: dict[str, str] = {}
        lets = (s for s in flattened(statements) if isinstance(s, Let))
        self._mutable = {let.variable for let in lets if let.is_mutable}

    def strides(self, statements: Sequence[Statement]) -> list[str]:
        """Names each padded size, since every entry of a matrix needs one."""
        found = dict.fromkeys(self.text(n) for n in terms_of(statements) if n.op == "padded")
        self._strides = {written: self._names(written, "stride") for written in found}
        return [f"{name} = {written}" for written, name in self._strides.items()]

    def _plane(self, array: Array, plane: int) -> str:
        if array.home is Home.SIGNAL:
            return f"f.{array.label}"
        suffix = f"_{plane}" if array.planes > 1 else ""
        return self._names((array, plane), f"{array.label}{suffix}_at")

    def unpacked(self, array: Array) -> str:
        return f"[{', '.join(self._plane(array, plane) for plane in range(array.planes))}]"

    def _name(self, variable: Term) -> str:
        return self._names(variable.data, numbered(variable.data))

    def sign(self, node: Term) -> str:
        return "//" if node.op == "div" and node.kind is Kind.INDEX else super().sign(node)

    def statement(self, statement: Statement) -> Iterator[str]:
        match statement:
            case Let(variable, zero, turns=turns) if turns > 1:
                yield f"{self._name(variable)} = f.total({self.text(zero)}, {turns})"
            case Let(variable, new, is_mutable):
                written = f"f.variable({self.text(new)})" if is_mutable else self.text(new)
                yield f"{self._name(variable)} = {written}"
            case Store(place, new) if place.op == "load":
                yield f"{self._plane(*place.data)}[{self.texts(place.args)}] = {self.text(new)}"
            case Store(place, new):
                yield f"{self.text(place)} = {self.text(new)}"
            case Fold(kind, variables, values):
                yield f"[{self.texts(variables)}] = f.{kind}({self.texts(values)})"
            case Loop(variable, start, stop, step, body):
                bounds = (start, stop) if step.constant == 1 else (start, stop, step)
                yield f"for {self.text(variable)} in f.loop({self.texts(bounds)}):"
                yield from self.indented(body)
            case Across(variable, extent, body):
                yield f"for {self.text(variable)} in f.across({self.text(extent)}):"
                yield from self.indented(body)
            case EachOutput(variable, body):
                yield f"for {self.text(variable)} in f.outputs():"
                yield from self.indented(body)
            case When(test, body):
                yield f"with f.when{self.text(test)}:"
                yield from self.indented(body)
            case Narrowed(lanes, body):
                yield f"with f.narrowed({lanes}):"
                yield from self.indented(body)

    def atom(self, node: Term) -> str:
        data, args = node.data, node.args
        match node.op:
            case "constant" if node.kind is Kind.INDEX:
                return str(data)
            case "constant":
                return f"f.real({data!r})".replace("inf", "math.inf")
            case "variable":
                return self._name(node) + (".value" if node in self._mutable else "")
            case "whole":
                return f"{self._name(args[0])}.whole"
            case "size":
                return "f.count" if data is Size.COUNT else f"s.{data.value}"
            case "length":
                return f"s.lengths[{self._lengths.index(data)}]"
            case "lanes" | "register":
                return f"f.{node.op}"
            case "load" if node.kind is Kind.LANES:
                return f"{self._plane(*data)}.lanes({self.texts(args)})"
            case "load":
                return f"{self._plane(*data)}[{self.texts(args)}]"
            case "padded":
                written = f"s.padded({self.texts(args)})"
                return self._strides.get(written, written)
            case "branch":
                test, then, otherwise = map(self.text, args)
                return f"f.branch({test}, lambda: {then}, lambda: {otherwise})"
            case (
                "least" | "real" | "spread" | "below" | "lane" | "root" | "inverse_root" | "joined"
            ):
                return f"f.{node.op}({self.texts(args)})"
            case "live":
                return f"f.live({self.texts(args[:2])})"
            case "compare":
                return f"({self.text(args[0])} {data} {self.text(args[1])})"
            case "select":
                return f"{self.text(args[0])}.choose({self.texts(args[1:])})"
            case "power" | "angle":
                return f'f.apply("{node.op}", {_OF_TWO[node.op]}, {self.texts(args)})'
            case "function":
                return f'f.apply("{data}", {FUNCTIONS[data].python}, {self.texts(args)})'
            case _:
                raise NotImplementedError(f"the Python printer has no account of `{node.op}`")
