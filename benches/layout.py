"""Ragged bags cut into equal pieces, because both peers are fastest on fixed shapes."""

from dataclasses import dataclass

import numpy as np

from problem import Floats, Ints

# Added to a filler point's exponent, so that its kernel values underflow to 0.
MASKED = -200.0


@dataclass(frozen=True)
class Layout:
    """A chunk is `rows` slots for the points of one bag. A tile is `group` chunks."""

    rows: int
    group: int
    sizes: Ints
    owner: Ints  # the bag of each chunk
    source: Ints  # the point in each slot
    slot: Ints  # the slot of each point
    mask: Floats  # 0 or MASKED for each slot

    @property
    def tiles(self) -> int:
        return len(self.owner) // self.group

    @property
    def padded(self) -> bool:
        return len(self.source) > len(self.slot)

    def __str__(self) -> str:
        return f"{self.group} × {self.rows}"


def cut(sizes: Ints, rows: int, group: int) -> Layout:
    chunks = -(-sizes // rows)
    owner = np.repeat(np.arange(len(sizes)), chunks)
    owner = np.pad(owner, (0, -len(owner) % group))
    filler = chunks * rows - sizes
    slot = np.arange(sizes.sum()) + np.repeat(np.cumsum(filler) - filler, sizes)
    source = np.zeros(len(owner) * rows, dtype=np.int64)
    source[slot] = np.arange(len(slot))
    mask = np.full(len(source), MASKED, dtype=np.float32)
    mask[slot] = 0
    return Layout(rows, group, sizes, owner, source, slot, mask)


def cheapest(sizes: Ints, shapes: list[tuple[int, int]], chunk_overhead: int) -> Layout:
    """The (rows, group) that wastes least on filler, diagonal tiles and short chunks."""

    def cost(shape: tuple[int, int]) -> float:
        rows, group = shape
        tiles = -(-int((-(-sizes // rows)).sum()) // group)
        return tiles * (tiles + 1) * (rows * group) ** 2 * (1 + chunk_overhead / rows)

    return cut(sizes, *min(shapes, key=cost))


def tiled(sizes: Ints, most: int) -> Layout:
    """Tiles of a little under `most` slots, shared between bags where they are small."""
    shapes = [
        (rows, group)
        for rows in range(1, most + 1)
        for group in range(1, most // rows + 1)
        if rows * group >= 0.75 * most
    ]
    return cheapest(sizes, shapes, chunk_overhead=8)


def chunked(sizes: Ints, most: int) -> Layout:
    """Tiles of one chunk, so that a pair of tiles belongs to one pair of bags."""
    return cheapest(sizes, [(rows, 1) for rows in range(1, most + 1)], chunk_overhead=32)
