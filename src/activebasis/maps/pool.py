"""Local maximum pooling, and the move that won it (Hong et al., 2.11)."""

import numpy as np

from activebasis.arrays import Array, bare_kernel, inlined


@inlined
def pool_row(maps: Array, moves: Array, row: int, depth: int, out: Array) -> None:
    """Write one row of one pooled channel, whose `moves` are (move, 3).

    Each column of `maps` is `depth` values wide, so that aligned crops are pooled together.
    """
    width, own = maps.shape[2], maps[moves[0, 0], row]
    for i in range(width):
        out[i] = own[i]
    for move in range(1, len(moves)):
        channel, y, shift = moves[move, 0], row + moves[move, 1], moves[move, 2] * depth
        if 0 <= y < maps.shape[1] and abs(shift) < width:
            source = maps[channel, y]
            # Unsigned indices need no check for counting from the end.
            read, written = np.uint64(max(shift, 0)), np.uint64(max(-shift, 0))
            for i in range(np.uint64(width - abs(shift))):
                best, value = out[written + i], source[read + i]
                out[written + i] = value if value > best else best


def pool(maps: Array, moves: Array) -> Array:
    """Return maps (channel, row, column) with each value the greatest among its moves."""
    pooled = np.empty(maps.shape, maps.dtype)
    _pool(maps, moves, pooled)
    return pooled


@bare_kernel
def _pool(maps: Array, moves: Array, pooled: Array) -> None:
    for channel in range(maps.shape[0]):
        for row in range(maps.shape[1]):
            pool_row(maps, moves[channel], row, 1, pooled[channel, row])


def deform(maps: Array, moves: Array, elements: Array) -> tuple[Array, Array]:
    """Move elements (pose, element, 3), given as channel, row and column, to their best.

    Return their pooled responses, which are 0 beyond the border, and where they went.
    """
    values = np.zeros(elements.shape[:2], maps.dtype)
    moved = elements.copy()
    _deform(maps, moves, moved.reshape(-1, 3), values.ravel())
    return values, moved


@bare_kernel
def _deform(maps: Array, moves: Array, elements: Array, values: Array) -> None:
    _, rows, columns = maps.shape
    for i in range(len(elements)):
        own, row, column = elements[i, 0], elements[i, 1], elements[i, 2]
        if not (0 <= row < rows and 0 <= column < columns):
            continue
        best, winner = maps[moves[own, 0, 0], row, column], 0
        for move in range(1, moves.shape[1]):
            y, x = row + moves[own, move, 1], column + moves[own, move, 2]
            if 0 <= y < rows and 0 <= x < columns:
                value = maps[moves[own, move, 0], y, x]
                if value > best:
                    best, winner = value, move
        values[i], elements[i, 0] = best, moves[own, winner, 0]
        elements[i, 1], elements[i, 2] = row + moves[own, winner, 1], column + moves[own, winner, 2]
