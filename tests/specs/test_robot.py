import pint
import pytest

import softmodes as sm
from tests.robots import arm

CHAMBER = {"offset": 0.01, "area": 1e-4, "pressure": 1}
HOLE = CHAMBER | {"hollow": True}
BARE = {"young_modulus": None}


def test_one_robot_in_any_units():
    units = pint.UnitRegistry()
    spelled = sm.Rod(
        length="40 cm", radius=20 * units.mm, density="1.062 g/cm³", young_modulus="660kPa", poisson_ratio=0.5
    )
    assert spelled == arm()
    assert hash(spelled) == hash(arm())
    assert arm(tilt="90°").tilt == arm(tilt="90 deg").tilt == pytest.approx(1.5707963267949)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"youngs_modulus": 1}, 'no key "youngs_modulus". Did you mean "young_modulus"'),
        ({"length": -1}, "length = -1: expected a positive length"),
        ({"length": "3 kg"}, "length = .*wrong kind of unit"),
        ({"length": "0,4 m"}, "decimal point"),
        ({"length": "2**99**99 m"}, "is not a unit"),
        ({"length": True}, "not a number"),
        ({"length": float("nan")}, "length = nan"),
        ({"length": None}, 'needs "length"'),
        ({"density": None}, 'needs "density" or "material"'),
        ({"poisson_ratio": 0.6}, "at most 0.5"),
        ({"radius_tip": 0}, "radius_tip = 0: expected a positive"),
        ({"inner_radius": 0.02}, "inner_radius = 0.02 m: the bore must be narrower"),
        ({"inner_radius": 0.01, "radius_tip": 0.005}, "inner_radius_tip = 0.01 m: the bore"),
        ({"width": 0.01}, "round or rectangular"),
        ({"tendons": [{"offset": 0.01, "tension": -1}]}, "tension = -1: expected a non-negative"),
        ({"tendons": [{"offset": 0.01, "end": 0.5}]}, "end = 0.5 is not on the rod"),
        ({"tendons": {"offset": 0.01}}, "expected a list of tables"),
        ({"chambers": [{"offset": 0.018, "area": 1e-4, "pressure": 1}]}, "outside the body"),
        (
            {"radius_tip": 0.01, "chambers": [CHAMBER]},
            'chamber "1": lies outside the body 0.4 m from the base',
        ),
        ({"sections": [{"end": 0.1}, {"radius": 0.01}], "chambers": [CHAMBER]}, "outside the body"),
        ({"chambers": [HOLE, HOLE | {"angle": 0.5}]}, '"1" and "2" are hollow, and overlap'),
        ({"chambers": [HOLE], "inner_radius": 0.006}, "overlaps the bore"),
        ({"chambers": [HOLE], "mass_per_length": 1}, "counts its hole already"),
        ({"chambers": [HOLE | {"hollow": "false"}]}, "hollow = .*true or false"),
        (
            {"chambers": [CHAMBER | {"max_pressure": -5e4}]},
            "pressure = 1 Pa is not between 0 and max_pressure",
        ),
        ({"chambers": [CHAMBER | {"start": "100%"}]}, "start = 0.4 m must come before end = 0.4 m"),
        (
            {"tendons": [{"offset": 0.01, "start": 0.3, "end": 0.2}]},
            'tendon "1": start = 0.3 m must come before',
        ),
        ({"tendons": [{"offset": 0.01, "start": "-5%"}]}, "start = .* is not on the rod"),
        ({"tendons": [{"offset": 0.01, "tension": 3, "max_tension": 2}]}, "tension = 3 N is not between"),
        ({"masses": [{"name": "grip", "mass": -1}]}, 'mass "grip": mass = -1: expected a non-negative'),
        ({"masses": [{"at": 0.1}]}, 'needs "mass"'),
        ({"masses": [{"mass": 1, "at": [0.1, 0.5]}]}, "at = 0.5 is not on the rod"),
        ({"masses": [{"mass": 1, "at": []}]}, "at = "),
        ({"masses": [{"mass": 1, "offset": 0.01}]}, r"offset = 0.01: expected \[x, y, z\]"),
        ({"masses": [{"mass": 1, "inertia": [1, 1, 3]}]}, "inertia = .* is impossible"),
        ({"masses": [{"mass": 1, "inertia": [1, -1, 1]}]}, "inertia = -1: expected a non-negative"),
        ({"shear_modulus": 1e5}, 'both "poisson_ratio" and "shear_modulus"'),
        ({"sections": [{"end": 0.1, "width": 0.01}, {}]}, 'section "1": needs "height"'),
        ({"radius": None, "sections": [{"end": 0.1, "radius": 0.01}, {}]}, 'section "2": needs "radius"'),
        ({"law": "mooney"}, "law = .* is unknown"),
        ({"law": "yeoh"}, '"young_modulus", which follows from the law_constants'),
        (BARE | {"law": "yeoh"}, "needs law_constants"),
        (BARE | {"law": "ogden", "material": "sylgard-184"}, 'none are known for "sylgard-184"'),
        (BARE | {"law_constants": [1e5]}, 'Add law = "yeoh"'),
        (BARE | {"law": "ogden", "law_constants": [1e5, 2]}, "takes law_constants = .*mu, alpha"),
        (BARE | {"law": "yeoh", "law_constants": [-1e5, 1e6]}, "law_constants = .* unstable at rest"),
        (
            BARE | {"law": "ogden", "law_constants": [[1e5, 2], [1e5, -3]]},
            "law_constants = .* unstable at rest",
        ),
        (BARE | {"law": "ogden", "law_constants": [[2, 1e5]]}, "alpha must be"),
        ({"law": "neo-hookean", "bending_stiffness": 0.1}, 'has "bending_stiffness"'),
        ({"sections": [{"end": 0.3}, {"end": 0.2}]}, "expected ascending ends"),
    ],
)
def test_bad_robots_are_refused_by_name(keys, message):
    with pytest.raises(sm.InputError, match=message):
        arm(**keys)


def test_a_section_takes_what_it_leaves_out_from_the_robot():
    sections = [{"end": "25%", "radius": "3 cm"}, {"end": "50%"}, {"width": 0.01, "height": 0.02}]
    first, second, third = arm(radius_tip=0.012, inner_radius=0.001, sections=sections).sections
    assert (first.radius, first.radius_tip, first.inner_radius) == (0.03, 0.03, 0.001)
    assert (second.radius, second.radius_tip) == pytest.approx((0.018, 0.016))
    assert (third.radius, third.width_tip, third.height_tip) == (None, 0.01, 0.02)


def test_a_sections_material_replaces_the_robots_shear_modulus_and_law_constants():
    sections = [{"end": 0.1, "material": "nitinol", "law": "linear"}, {}]
    keys = {"law": "Yeoh", "law_constants": ["100 kPa", 2e3], "shear_modulus": "0.1 MPa"}
    metal, rubber = sm.Rod(length=1, radius=0.01, density=1000, sections=sections, **keys).sections
    assert (metal.shear_modulus, metal.law_constants) == (pytest.approx(83e9 / 2.66), ())
    assert (rubber.young_modulus, rubber.shear_modulus, rubber.law_constants) == (6e5, 1e5, (1e5, 2e3))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tilt": 90}, "tilt = 90 is in radians"),
        ({"tendons": [{"offset": 0.01, "angle": "-120"}]}, 'tendon "1": angle = -120 is in radians'),
        ({"chambers": [CHAMBER | {"angle": 120}]}, 'chamber "1": angle = 120 is in radians'),
        ({"chambers": [CHAMBER | {"pressure": "-1.5 bar"}]}, "pressure = -150 kPa is below a vacuum"),
        ({"chambers": [CHAMBER | {"pressure": 0, "max_pressure": -2e5}]}, "max_pressure .* below a vacuum"),
        ({"chambers": [CHAMBER | {"angle": angle} for angle in (0, 2, 4)]}, "fill 24% .* hollow = true"),
        ({"tendons": [{"offset": 15}]}, "offset of 15 m"),
    ],
)
def test_doubtful_robots_get_a_warning(keys, message):
    with pytest.warns(sm.SoftmodesWarning, match=message):
        arm(**keys)


@pytest.mark.filterwarnings("error")
def test_their_sound_neighbours_get_none():
    assert arm(tilt="450 deg", tendons=[{"offset": 0.03, "angle": 6.28}]).tendons
    assert arm(chambers=[HOLE | {"angle": angle, "pressure": "-90 kPa"} for angle in (0, 2, 4)]).chambers
    assert arm(inner_radius=0.015, chambers=[{"offset": 0, "area": 7e-4, "pressure": 1}]).chambers
    assert arm(chambers=[CHAMBER | {"start": 0.1 * i, "end": 0.1 * (i + 1)} for i in range(4)]).chambers


def test_a_shear_modulus_must_go_with_its_young_modulus():
    keys = {"length": 0.4, "radius": 0.02, "density": 1000, "young_modulus": 6e5}
    with pytest.raises(sm.InputError, match=r'section "1".*shear_modulus'):
        sm.Rod(**keys, shear_modulus=2e5, sections=[{"end": "10%", "young_modulus": 2e9}, {}])
    with pytest.warns(sm.SoftmodesWarning, match="shear_modulus of 200 Pa"):
        sm.Rod(**keys, shear_modulus=200)


@pytest.mark.parametrize(
    ("keys", "doubt"),
    [
        ({"law": "yeoh", "law_constants": [0.11, 0.02]}, "modulus of 0.66 Pa"),
        ({"law": "yeoh", "law_constants": ["70 kPa", 3.2]}, "Ogden pair"),
        ({"damping_ratio": 5}, '"5%"'),
        ({"masses": [{"mass": "15 g", "inertia": [10, 10, 20]}]}, "inertia of 20 kg"),
    ],
)
def test_a_likely_slip_of_units_gets_a_warning(keys, doubt):
    with pytest.warns(sm.SoftmodesWarning, match=doubt):
        sm.Rod(length=0.3, radius=0.015, material="dragon-skin-20", **keys)


@pytest.mark.parametrize(
    ("keys", "hint"),
    [
        ({"damping": 0.05}, '"damping_time" or "damping_ratio"'),
        ({"chambers": [{"offset": 0, "area": 50, "pressure": 0}]}, "area = 50 m² is wider"),
    ],
)
def test_a_refusal_points_at_the_key_to_blame(keys, hint):
    with pytest.raises(sm.InputError, match=hint):
        sm.Rod(length=0.3, radius=0.015, material="dragon-skin-20", **keys)
