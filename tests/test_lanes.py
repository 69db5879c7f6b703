"""Lanes against NumPy."""

import numpy as np

from activebasis.arrays import bare_kernel
from activebasis.maps.lanes import cast, filled, load, root, store, total, where


@bare_kernel
def of_floats(values, out, codes):
    a, b = load(values, 1, 8), load(values, 9, 8)
    store(out, 0, where(a > b, root(a) * 2 - b, 1 / (b + filled(3, np.float32, 8))))
    store(codes, 1, cast(255 * a, np.uint8))
    return total(a)


@bare_kernel
def of_bytes(codes, out):
    product = cast(load(codes, 0, 32), np.int16) * -100 >> 7
    store(out, 0, where(product < -90, 7, product + 1))


def test_floats_are_worked_on_lane_by_lane():
    values = np.random.default_rng(0).random(17, np.float32)
    (a, b), out, codes = values[1:].reshape(2, 8), np.zeros(8, "f"), np.zeros(10, np.uint8)
    np.testing.assert_allclose(of_floats(values, out, codes), a.sum(), rtol=1e-6)
    np.testing.assert_allclose(out, np.where(a > b, a**0.5 * 2 - b, 1 / (b + 3)), rtol=1e-5)
    assert codes.tolist() == [0, *(255 * a).astype(int), 0]


def test_bytes_widen_without_a_sign_and_products_keep_theirs():
    codes, out = np.arange(0, 256, 8, np.uint8), np.zeros(32, np.int16)
    of_bytes(codes, out)
    product = codes.astype(int) * -100 // 128
    assert out.tolist() == np.where(product < -90, 7, product + 1).tolist()
