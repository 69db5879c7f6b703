"""Steps of weighted least squares for many poses at once, each within bounds."""

import numpy as np

from activebasis.arrays import Array, kernel


@kernel
def bounded_steps(
    motions: Array, offsets: Array, weights: Array, damping: Array, bounds: Array
) -> Array:
    """Return (pose, parameter): the steps whose motions best make up for some offsets.

    `motions` is (point, parameter); `offsets` and `weights` are (pose, point). `damping` is added
    to the diagonal for each unit of weight. `bounds` is (pose, parameter, 2): a parameter that
    would pass one stays on it, and the others are solved again.
    """
    count = motions.shape[1]
    steps = np.zeros((len(weights), count))
    system, work = np.empty((count, count + 1)), np.empty((count, count + 1))
    for pose in range(len(weights)):
        system[:] = 0.0
        total = 1e-6
        for point in range(len(motions)):
            weight = weights[pose, point]
            if weight > 0:
                total += weight
                for i in range(count):
                    pull = weight * motions[point, i]
                    system[i, count] += pull * offsets[pose, point]
                    for j in range(count):
                        system[i, j] += pull * motions[point, j]
        for i in range(count):
            system[i, i] += total * damping[i]
        step = steps[pose]
        _solve(system, work, step)
        for i in range(count):
            allowed = min(max(step[i], bounds[pose, i, 0]), bounds[pose, i, 1])
            if allowed != step[i]:
                system[i, :] = 0.0
                system[i, i] = 1.0
                system[i, count] = allowed
        _solve(system, work, step)
    return steps


@kernel
def _solve(system: Array, work: Array, out: Array) -> None:
    """Solve by Gauss-Jordan elimination. A positive definite matrix needs no pivoting."""
    count = len(out)
    for i in range(count):
        for j in range(count + 1):
            work[i, j] = system[i, j]
    for k in range(count):
        for i in range(count):
            factor = work[i, k] / work[k, k] * (i != k)
            for j in range(k, count + 1):
                work[i, j] -= factor * work[k, j]
    for i in range(count):
        out[i] = work[i, count] / work[i, i]
