"""Local maximum pooling, and the move that won it (Hong et al., 2.11)."""

import numpy as np

from activebasis.arrays import Array, kernel


@kernel
def pool_row(maps: Array, moves: Array, row: int, depth: int, out: Array) -> None:
    """Write one row of one pooled channel, whose `moves` are (move, 3).

    Each column of `maps` is `depth` values wide, so that aligned crops are pooled together.
    """
    width = len(out)
    own = maps[moves[0, 0], row]
    for i in range(width):
        out[i] = own[i]
    for move in range(1, len(moves)):
        channel, y, shift = moves[move, 0], row + moves[move, 1], moves[move, 2] * depth
        if 0 <= y < maps.shape[1] and abs(shift) < width:
            source = maps[channel, y, max(shift, 0) :]
            target = out[max(-shift, 0) :]
            for i in range(width - abs(shift)):
                target[i] = max(target[i], source[i])


@kernel
def pool(maps: Array, moves: Array) -> Array:
    """Return maps (channel, row, column) with each value the greatest among its moves."""
    pooled = np.empty_like(maps)
    for channel in range(maps.shape[0]):
        for row in range(maps.shape[1]):
            pool_row(maps, moves[channel], row, 1, pooled[channel, row])
    return pooled


@kernel
def deform(maps: Array, moves: Array, elements: Array) -> tuple[Array, Array]:
    """Move elements (pose, element, 3), given as channel, row and column, to their best.

    Return their pooled responses, which are 0 beyond the border, and where they went.
    """
    values = np.zeros(elements.shape[:2], maps.dtype)
    moved = elements.copy()
    for pose in range(elements.shape[0]):
        for i in range(elements.shape[1]):
            own, row, column = elements[pose, i, 0], elements[pose, i, 1], elements[pose, i, 2]
            if not (0 <= row < maps.shape[1] and 0 <= column < maps.shape[2]):
                continue
            for move in range(moves.shape[1]):
                channel = moves[own, move, 0]
                y, x = row + moves[own, move, 1], column + moves[own, move, 2]
                inside = 0 <= y < maps.shape[1] and 0 <= x < maps.shape[2]
                if inside and (move == 0 or maps[channel, y, x] > values[pose, i]):
                    values[pose, i] = maps[channel, y, x]
                    moved[pose, i, 0], moved[pose, i, 1], moved[pose, i, 2] = channel, y, x
    return values, moved
