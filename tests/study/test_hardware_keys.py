"""The keys for hardware and laws, in sweeps and design tables, and the warnings on a description."""

import json
import warnings

import pytest

import softmodes as sm
from softmodes.study import read_study, restore_study
from tests.studies import write

ROBOT = {
    "length": 0.4,
    "radius": 0.02,
    "material": "dragon-skin-20",
    "sections": [{"end": 0.2}, {}],
    "tendons": [{"offset": 0.03}],
    "chambers": [{"offset": 0.01, "area": 1e-4, "pressure": 0}],
    "masses": [{"mass": 0.1, "inertia": [1e-5, 1e-5, 1e-5]}],
}
STUDY = """
models = [{ kind = "gvs", order = 3, orders = { Stretch = 1 } }]
modes = { count = 1, energies = [0.01] }
[robot]
length = 0.4
radius = 0.02
material = "dragon-skin-20"
sections = [{ end = 0.2 }, {}]
tendons = [{ offset = 0.03 }]
chambers = [{ offset = 0.01, area = 1e-4, pressure = 0 }]
masses = [{ mass = 0.1, inertia = [1e-5, 1e-5, 1e-5] }]
"""
#: A key, two values, and the label of the second.
VALUES = [
    ("shear_modulus", ["100 kPa", 2e5], 2e5),
    ("rest_twist", [0, "2 rad/m"], 2),
    ("rest_curvature_y", [0, "2 /m"], 2),
    ("damping_ratio", [0, "5%"], 0.05),
    ("drag", [0, "2 /s"], 2),
    ("law", ["linear", "ogden"], "ogden"),
    ("sections.2.law", ["neo-hookean", "yeoh"], "yeoh"),
    ("sections.2.radius", [0.018, "19 mm"], 0.019),
    ("tendons.1.start", [0, "10 cm"], 0.1),
    ("tendons.1.start", ["0%", "25%"], "25%"),
    ("tendons.1.offset_end", ["-1 cm", 0.01], 0.01),
    ("tendons.1.max_tension", [1, "2 N"], 2),
    ("chambers.1.max_pressure", ["-50 kPa", "1 bar"], 1e5),
    ("chambers.1.hollow", [False, True], "true"),
    ("masses.1.mass", [0, "20 g"], 0.02),
    ("masses.1.at", ["50%", [0.1, "30 cm"]], "[0.1, 30 cm]"),
    ("masses.1.offset", [[0, 0, 0], [0, "1 cm", 0.02]], "[0, 1 cm, 0.02]"),
    ("masses.1.offset_z", [0, "1 cm"], 0.01),
    ("masses.1.inertia_z", [1e-5, "200 g*cm^2"], 2e-5),
]


def direct(key, value):
    keys = json.loads(json.dumps(ROBOT))
    *part, field = key.split(".")
    (keys[part[0]][int(part[1]) - 1] if part else keys)[field] = value
    return sm.Rod(**keys)


def read(folder, sweep, robot=""):
    """The study as a store would give it back."""
    study = read_study(write(folder, f"{STUDY}{robot}\n[sweep]\n{sweep}"))
    return restore_study(json.loads(json.dumps(study.source.record())))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("key", "values", "label"), VALUES)
def test_a_sweep_and_a_table_give_the_robots_that_python_does(tmp_path, key, values, label):
    expected = [direct(key, value) for value in values]
    assert expected[0] != expected[1]
    swept = read(tmp_path, f'"{key}" = {json.dumps(values)}')
    assert list(swept.robots) == expected
    assert swept.coordinates[key][1][1] == label
    cells = [json.dumps(value).replace('"', "") for value in values]
    write(tmp_path, f"name;{key}\na;{cells[0]}\nb;{cells[1]}\n", "designs.csv")
    tabled = read(tmp_path, 'table = "designs.csv"')
    assert list(tabled.robots) == expected
    assert len(tabled.coordinates[key][1]) == 2


def test_law_constants_in_a_sweep_a_table_and_a_material(tmp_path):
    constants = [((1e5, 2.5),), ((2e5, 3.0), (-1e4, -2.0))]
    write(tmp_path, 'law constants\n"[[100 kPa, 2.5]]"\n"[[2e5, 3], [-1e4, -2]]"\n', "designs.csv")
    materials = "".join(
        f"[materials.{name}]\ndensity = 1000\nlaw_constants = {json.dumps(own)}\n"
        for name, own in zip("ab", constants, strict=True)
    )
    for sweep in (
        f"law_constants = {json.dumps(constants)}",
        'table = "designs.csv"',
        'material = ["a", "b"]',
    ):
        study = read(tmp_path, sweep, f'law = "ogden"\n{materials}')
        assert [robot.law_constants for robot in study.robots] == constants
        assert study.coordinates["young_modulus"][1].tolist() == [375e3, 930e3]


def test_a_heading_gives_its_unit_to_a_list_and_a_decimal_comma_in_one_is_refused(tmp_path):
    write(tmp_path, "masses.1.offset (mm);length\n[1, 0, 2 cm];0,5\n", "designs.csv")
    assert read(tmp_path, 'table = "designs.csv"').robots[0].masses[0].offset == (0.001, 0, 0.02)
    write(tmp_path, "law_constants;length\n[100,5];0,5\n", "designs.csv")
    with pytest.raises(sm.InputError, match=r"line 2: law_constants .* decimal points"):
        read(tmp_path, 'table = "designs.csv"', 'law = "yeoh"')


def test_a_study_gives_each_strain_its_order(tmp_path):
    assert read(tmp_path, "").models()[0].counts == {"bend_x": 3, "shear_x": 3, "stretch": 1}


@pytest.mark.parametrize(
    ("robot", "sweep", "message"),
    [
        ("tilt = 90", "length = [0.4, 0.5]", "[robot] tilt = 90 is in radians"),
        ("", "tilt = [0, 45, 90]", "[sweep] tilt = 45 is in radians"),
        ("", "tendons.1.angle = { start = 0, stop = 180, count = 9 }", "tendons.1.angle = 180 is in radians"),
        ("", 'table = "designs.csv"', "line 3: chambers.1.angle = 120 is in radians"),
        (
            "",
            'chambers.1.pressure = [0, "-2 bar", "-3 bar"]',
            "vacuum, which is -101 kPa at sea level (in the",
        ),
        ("", 'chambers.1.area = ["1 cm^2", "3 cm^2"]', "chambers fill 24%"),
        (
            "",
            "sections.1.radius = [0.02]\nsections.2.radius = [0.02]\nradius = [0.02, 0.03]",
            "swept radius does not",
        ),
        ("", 'tilt = { start = 0, stop = "720 deg", count = 9 }', None),
    ],
)
def test_a_doubtful_description_gets_one_warning(tmp_path, robot, sweep, message):
    write(tmp_path, "chambers.1.angle\n2\n120\n", "designs.csv")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        read(tmp_path, sweep, robot)
    assert [message in str(warning.message) for warning in caught] == ([True] if message else [])
