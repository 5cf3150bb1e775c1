import numpy as np
import pytest
from scipy.optimize import least_squares

import softmodes as sm
from softmodes.specs.materials import LIBRARY

STRETCHES = np.array([1.25, 1.5, 1.75, 2, 2.25, 2.5])
#: Engineering stress in kPa at those, from the Soft Robotics Materials Database.
STRESSES = {
    "ecoflex-00-30": [8.56, 16.89, 22.88, 29.72, 34.51, 40.08],
    "ecoflex-00-50": [12.26, 22.775, 32.07, 40.95, 50.38, 59.51],
    "dragon-skin-10": [26.43, 52.996, 82.29, 112.96, 149.83, 190.58],
    "dragon-skin-20": [72.15, 151.07, 232.77, 318.36, 410.47, 509.24],
    "dragon-skin-30": [110.87, 213.92, 322.07, 437.12, 560.21, 689.38],
}


@pytest.mark.parametrize(("name", "stresses"), STRESSES.items())
def test_a_silicones_modulus_reproduces_its_measured_stress(name, stresses):
    assert LIBRARY[name].young_modulus / 3 * (1.5 - 1.5**-2) == pytest.approx(stresses[1] * 1e3, rel=3e-3)


def yeoh(first, second):
    return 2 * (STRETCHES - STRETCHES**-2) * (first + 2 * second * (STRETCHES**2 + 2 / STRETCHES - 3))


def ogden(mu, alpha):
    return mu * (STRETCHES ** (alpha - 1) - STRETCHES ** (-alpha / 2 - 1))


@pytest.mark.parametrize(("name", "stresses"), STRESSES.items())
@pytest.mark.parametrize(("law", "units"), [(yeoh, [1e3, 1e3]), (ogden, [1e3, 1])])
def test_a_silicones_constants_are_the_fit_to_its_measured_stresses(name, stresses, law, units):
    fit = least_squares(lambda constants: law(*constants) / stresses - 1, [10, 2])
    rod = sm.Rod(length=1, radius=0.01, material=name, law=law.__name__)
    np.testing.assert_allclose(np.ravel(rod.law_constants), fit.x * units, rtol=2e-3)
    assert np.abs(fit.fun).max() < 0.075


def test_a_constant_beside_a_material_wins():
    rod = sm.Rod(length=1, radius=0.001, material="Nitinol", young_modulus="40 GPa")
    assert (rod.density, rod.young_modulus, rod.poisson_ratio) == (6450, 40e9, 0.33)
