import numba
import numpy as np
import pytest

from softmodes.compiled import LANES
from softmodes.compiled.packs import (
    derivative,
    dual,
    expm1,
    load,
    log1p,
    parts,
    remainders,
    sincos,
    sqrt,
    store,
)


@numba.njit
def evaluate(x, out):
    for lane in range(0, len(x), LANES):
        t = dual(load(x, (lane,)), 1.0)
        sine, cosine = parts(sincos(t))
        fourth, fifth = remainders(t * t)
        for row, result in enumerate((sine, cosine, fourth, fifth, sqrt(t * t + 1.0) / t)):
            store(out, (0, row, lane), result)
            store(out, (1, row, lane), derivative(result))


def results(x):
    out = np.empty((2, 5, len(x)))
    evaluate(x, out)
    return out


@pytest.mark.parametrize("reach", [1e-9, 4, 1e4])
def test_sine_and_cosine_are_exact_to_rounding(reach):
    x = np.linspace(-reach, reach, 4000)
    expected = [[np.sin(x), np.cos(x)], [np.cos(x), -np.sin(x)]]
    np.testing.assert_allclose(results(x)[:, :2], expected, rtol=0, atol=5e-16)


def test_remainders_match_their_closed_forms_and_their_limits():
    x = np.linspace(1, 7, 64)
    closed = [(np.cos(x) - 1 + x**2 / 2) / x**4, (np.sin(x) - x + x**3 / 6) / x**5]
    np.testing.assert_allclose(results(x)[0, 2:4], closed, rtol=1e-13)
    np.testing.assert_allclose(results(np.zeros(LANES))[0, 2:4, 0], [1 / 24, 1 / 120], rtol=1e-15)


def test_remainders_are_nan_past_the_reach_of_their_series():
    assert np.isnan(results(np.full(LANES, 8.1))[0, 2:4]).all()


def test_roots_and_quotients_carry_their_derivatives():
    x = np.linspace(0.1, 3, 16)
    np.testing.assert_allclose(results(x)[1, 4], -1 / (x**2 * np.hypot(x, 1)), rtol=1e-13)


@numba.njit
def exponentials(x, out):
    for lane in range(0, len(x), LANES):
        t = dual(load(x, (lane,)), 1.0)
        for row, result in enumerate((expm1(t), log1p(t))):
            store(out, (0, row, lane), result)
            store(out, (1, row, lane), derivative(result))


def test_exponentials_and_logarithms_keep_their_digits_near_zero():
    x = np.concatenate(
        [np.geomspace(1e-200, 600, 2000), -np.geomspace(1e-9, 0.999, 2000), np.linspace(-0.9, 9, 4000)]
    )
    out = np.empty((2, 2, len(x)))
    exponentials(x, out)
    np.testing.assert_allclose(out, [[np.expm1(x), np.log1p(x)], [np.exp(x), 1 / (1 + x)]], rtol=1e-15)
