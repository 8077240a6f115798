"""Numbers that stand for LLVM values: doing arithmetic on them writes the instructions.

Numba vectorises no sum unless it may reorder every addition, and it takes seconds to infer the
types of a long routine. So a routine runs once, in Python, on these, and Numba compiles the result.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

INDEX = ir.IntType(64)
LANE_NUMBER = ir.IntType(32)

# By LLVM's name, what is done at once to whole numbers that are known.
_FOLDED: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "udiv": operator.floordiv,
    "urem": operator.mod,
    "and_": operator.and_,
    "or_": operator.or_,
}


def _operator(on_integers: str, on_reals: str = "", *, is_reflected: bool = False) -> Any:
    def operate(self: "Emitted", other: Any) -> "Emitted":
        left, right = self.beside(other)[:: -1 if is_reflected else 1]
        if not self.is_integer:
            # Fusing a product with its sum is the one liberty: NaN and the order of sums are kept.
            return self.made(getattr(self.builder, on_reals)(left, right, flags=("contract",)))
        first, second = self.made(left).known, self.made(right).known
        if first is None or second is None or on_integers not in _FOLDED:
            return self.made(getattr(self.builder, on_integers)(left, right))
        return self.like(_FOLDED[on_integers](first, second))

    return operate


def _comparison(relation: str) -> Any:
    def compare(self: "Emitted", other: Any) -> "Emitted":
        builder = self.builder
        on_reals = builder.fcmp_unordered if relation == "!=" else builder.fcmp_ordered
        test = builder.icmp_signed if self.is_integer else on_reals
        return self.made(test(relation, *self.beside(other)))

    return compare


class Emitted:
    """An integer, a real or a truth value, or a vector of them. A number spreads over a vector."""

    def __init__(self, builder: Any, code: Any) -> None:
        self.builder, self.code = builder, code

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("", "fdiv"), _operator("", "fdiv", is_reflected=True)
    __floordiv__, __mod__ = _operator("udiv"), _operator("urem")
    __and__, __or__ = _operator("and_"), _operator("or_")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")
    __lt__, __le__, __eq__ = _comparison("<"), _comparison("<="), _comparison("==")
    __gt__, __ge__, __ne__ = _comparison(">"), _comparison(">="), _comparison("!=")

    def __neg__(self) -> "Emitted":
        return self.made((self.builder.neg if self.is_integer else self.builder.fneg)(self.code))

    @property
    def known(self) -> int | None:
        """Its value, if it is an index that is known while the routine is compiled."""
        is_known = isinstance(self.code, ir.Constant) and self.code.type == INDEX
        return int(self.code.constant) if is_known else None

    @property
    def lanes(self) -> int:
        """0 for one number."""
        return int(self.code.type.count) if isinstance(self.code.type, ir.VectorType) else 0

    @property
    def element(self) -> Any:
        return self.code.type.element if self.lanes else self.code.type

    @property
    def is_integer(self) -> bool:
        return isinstance(self.element, ir.IntType)

    @property
    def is_single(self) -> bool:
        return isinstance(self.element, ir.FloatType)

    def made(self, code: Any) -> "Emitted":
        return Emitted(self.builder, code)

    def like(self, number: Any) -> "Emitted":
        """A Python number as a constant of this type."""
        if isinstance(number, Emitted):
            return number
        if self.is_single:
            with np.errstate(over="ignore"):
                number = float(np.float32(number))
        return self.made(self.code.type(number))

    def beside(self, other: Any) -> tuple[Any, Any]:
        """The two as values of one type."""
        other = self.like(other)
        lanes = max(self.lanes, other.lanes)
        return self.spread(lanes).code, other.spread(lanes).code

    def plus_unfused(self, other: "Emitted") -> "Emitted":
        """An addition is quicker than one fused with a product, which could have been ready."""
        return self.made(self.builder.fadd(self.code, other.code))

    def spread(self, lanes: int) -> "Emitted":
        if self.lanes == lanes:
            return self
        empty = ir.VectorType(self.code.type, 1)(None)
        one = self.made(self.builder.insert_element(empty, self.code, LANE_NUMBER(0)))
        return one.picked(one, [0] * lanes)

    def picked(self, other: "Emitted", lanes: Iterable[int]) -> "Emitted":
        """These lanes of the two vectors, laid end to end."""
        order = list(lanes)
        mask = ir.VectorType(LANE_NUMBER, len(order))(order)
        return self.made(self.builder.shuffle_vector(self.code, other.code, mask))

    def with_lanes(self, first: int, part: "Emitted") -> "Emitted":
        """With a shorter vector in place of those from `first`."""
        wide = part.picked(part, [(lane - first) % part.lanes for lane in range(self.lanes)])
        replaced = range(first, first + part.lanes)
        return self.picked(wide, [n + self.lanes * (n in replaced) for n in range(self.lanes)])

    def lane(self, number: int) -> "Emitted":
        return self.made(self.builder.extract_element(self.code, LANE_NUMBER(number)))

    def choose(self, then: Any, otherwise: Any) -> "Emitted":
        """Of a truth value. At least one branch is not a Python number."""
        typed = then if isinstance(then, Emitted) else otherwise
        return self.made(self.builder.select(self.code, *typed.like(then).beside(otherwise)))

    def any(self) -> "Emitted":
        """Of a vector of truth values."""
        is_any: Emitted = self.made(self.builder.bitcast(self.code, ir.IntType(self.lanes))) != 0
        return is_any

    def hidden(self) -> "Emitted":
        """The same integer, through an empty instruction that LLVM cannot see into."""
        kind = ir.FunctionType(self.code.type, [self.code.type])
        return self.made(self.builder.asm(kind, "", "=r,0", [self.code], side_effect=False))

    def as_bits(self) -> "Emitted":
        return self._viewed(ir.IntType(32 if self.is_single else 64))

    def from_bits(self, like: "Emitted") -> "Emitted":
        return self._viewed(like.element)

    def _viewed(self, element: Any) -> "Emitted":
        kind = ir.VectorType(element, self.lanes) if self.lanes else element
        return self.made(self.builder.bitcast(self.code, kind))

    def instruction(self, name: str, *others: "Emitted") -> "Emitted":
        """One of LLVM's own functions of reals, such as sqrt."""
        suffix = (f"v{self.lanes}" if self.lanes else "") + ("f32" if self.is_single else "f64")
        return self.called(f"llvm.{name}.{suffix}", *others)

    def library(self, name: str, *others: "Emitted") -> "Emitted":
        """A function of the C library."""
        return self.called(f"{name}f" if self.is_single else name, *others)

    def called(self, name: str, *others: "Emitted") -> "Emitted":
        arguments = [self.code, *(other.code for other in others)]
        kind = ir.FunctionType(self.code.type, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.made(self.builder.call(function, arguments))


class Changing:
    """A variable that is assigned more than once."""

    def __init__(self, start: Emitted) -> None:
        self._builder = start.builder
        with self._builder.goto_entry_block():
            self.place = self._builder.alloca(start.code.type)
        self.value = start

    @property
    def value(self) -> Emitted:
        return Emitted(self._builder, self._builder.load(self.place))

    @value.setter
    def value(self, new: Emitted) -> None:
        self._builder.store(new.code, self.place)


class TakingTurns:
    """A sum kept in parts, which take turns at being `value`. So an addition waits for no other."""

    def __init__(self, zero: Emitted, turns: int) -> None:
        # Adding to minus zero changes nothing, so LLVM drops each part's first addition.
        self._parts = [Changing(-zero) for _ in range(turns)]

    @property
    def value(self) -> Emitted:
        return self._parts[0].value

    @value.setter
    def value(self, new: Emitted) -> None:
        following = [*(part.value for part in self._parts[1:]), new]
        for part, held in zip(self._parts, following, strict=True):
            part.value = held

    @property
    def whole(self) -> Emitted:
        return in_pairs(Emitted.plus_unfused, [part.value for part in self._parts])


def in_pairs(join: Callable[[Emitted, Emitted], Emitted], values: list[Emitted]) -> Emitted:
    """Joins them as a balanced tree."""
    half = len(values) // 2
    return join(in_pairs(join, values[:half]), in_pairs(join, values[half:])) if half else values[0]


@contextmanager
def only_if(test: Emitted) -> Iterator[None]:
    with test.builder.if_then(test.code):
        yield


def either(test: Emitted, then: Callable[[], Emitted], otherwise: Callable[[], Emitted]) -> Emitted:
    """Computes one branch only."""
    builder, arrivals = test.builder, []
    with builder.if_else(test.code) as branches:
        for branch, compute in zip(branches, (then, otherwise), strict=True):
            with branch:
                arrivals.append((compute().code, builder.block))
    merged = builder.phi(arrivals[0][0].type)
    for arrival in arrivals:
        merged.add_incoming(*arrival)
    return test.made(merged)


def counting(start: Emitted, stop: Any, step: Any = 1) -> Iterator[Emitted]:
    """A loop. Its body runs once in Python, and that writes it."""
    builder, before = start.builder, start.builder.block
    test, body, after = (builder.append_basic_block(name) for name in ("test", "body", "after"))
    builder.branch(test)
    builder.position_at_end(test)
    index = start.made(builder.phi(INDEX))
    index.code.add_incoming(start.code, before)
    is_descending = isinstance(step, int) and step < 0
    builder.cbranch((index > stop if is_descending else index < stop).code, body, after)
    builder.position_at_end(body)
    yield index
    following = builder.add(*index.beside(step), flags=("nsw",))
    index.code.add_incoming(following, builder.block)
    builder.branch(test).set_metadata("llvm.loop", _as_written(builder.module))
    builder.position_at_end(after)


def touching(instruction: Any, name: str) -> Any:
    """Tells LLVM that it touches only the array of this name, so others may stay in registers."""
    module = instruction.module
    array = module.add_metadata([name, module.add_metadata(["arrays"]), INDEX(0)])
    instruction.set_metadata("tbaa", module.add_metadata([array, array, INDEX(0)]))
    return instruction


def _as_written(module: Any) -> Any:
    """Asks LLVM not to unroll or vectorise a loop. The request must begin by naming itself."""
    requests = [
        module.add_metadata(["llvm.loop.unroll.disable"]),
        module.add_metadata(["llvm.loop.isvectorized", LANE_NUMBER(1)]),
    ]
    node = ir.MDValue(module, requests, name=str(len(module.metadata)))
    node.operands = (node, *requests)
    return node
