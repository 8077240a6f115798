"""From the lanes of a vector to one number."""

from collections.abc import Callable, Sequence

from quatgrad.codegen.loops.support.staging import Emitted, in_pairs

# So few sums are ready soonest if each is folded on its own.
_FOLDED_APART = 3


def sums(vectors: Sequence[Emitted]) -> list[Emitted]:
    """Each step merges two registers, so later steps are shared."""
    if len(vectors) <= _FOLDED_APART:
        return [_folded(Emitted.plus_unfused, vector) for vector in vectors]
    packs, lanes = list(vectors), vectors[0].lanes
    for span in (2**step for step in range(lanes.bit_length() - 1)):
        own = [lane + lanes if lane & span else lane for lane in range(lanes)]
        pairs = [(packs * 2)[index : index + 2] for index in range(0, len(packs), 2)]
        packs = [a.picked(b, own) + a.picked(b, [n ^ span for n in own]) for a, b in pairs]
    return [packs[index // lanes].lane(index % lanes) for index in range(len(vectors))]


def greatest(vector: Emitted) -> Emitted:
    return _folded(lambda a, b: (a > b).choose(a, b), vector)


def _folded(join: Callable[[Emitted, Emitted], Emitted], vector: Emitted) -> Emitted:
    """In quarters, since a move across a register is slow and several can be made at once."""
    while vector.lanes > 1:
        width = max(1, vector.lanes // 4)
        starts = range(0, vector.lanes, width)
        vector = in_pairs(join, [vector.picked(vector, range(n, n + width)) for n in starts])
    return vector.lane(0)
