"""Every public name, argument, flag, key and variable is in its own section of the reference."""

import argparse
import ast
import inspect
import json
import re

import pytest
import xarray

import softmodes as sm
from softmodes.cli import main
from softmodes.examples import EXAMPLES
from softmodes.specs.materials import LIBRARY
from softmodes.specs.model import KINDS, THEORIES
from tests.docs.pages import blocks, read, sections

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")

#: A study with every optional variable.
STUDY = """
robot = { length = 0.4, radius = 0.02, material = "dragon-skin-30" }
models = [{ kind = "pcc", order = [1, 2, 3] }]
reference = { kind = "polynomial", order = 3 }
modes = { count = 1, energies = [0.01] }
solver = { stability = true }
"""
PAGE_OF = {"sm": "python.md", "ds.softmodes": "accessor.md", "ds.softmodes.plot": "plots.md"}


@pytest.fixture(scope="module")
def store(shared_store):
    return shared_store("documented", STUDY)


def section(page, title):
    """The prose under the one heading that is `title`, or that has it in backticks."""
    found = [
        text for heading, text in sections(f"reference/{page}") if title == heading or f"`{title}`" in heading
    ]
    assert len(found) == 1, f"{page} needs one section on {title}"
    return found[0]


def missing(names, text):
    """Those of `names` that `text` does not have in backticks, alone or before a placeholder."""
    names = list(names)
    assert names
    return [name for name in names if not re.search(f"`{re.escape(name)}( [A-Z_=]+)?`", text)]


def public_names():
    found = {f"sm.{name}": getattr(sm, name) for name in sm.__all__}
    accessor = xarray.Dataset().softmodes
    for prefix, owner in (("ds.softmodes", accessor), ("ds.softmodes.plot", accessor.plot)):
        found |= {f"{prefix}.{name}": getattr(owner, name) for name in dir(owner) if not name.startswith("_")}
    return found


PUBLIC = public_names()


def plain_signature(function):
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()
    ]
    return inspect.Signature(parameters)


def arguments_of(signature):
    """A signature's text, in one spelling."""
    return ast.unparse(ast.parse(f"def f{signature}: pass").body[0].args)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_python_name_has_a_section_with_its_arguments(name):
    text = section(PAGE_OF[name.rpartition(".")[0]], name)
    value = PUBLIC[name]
    is_exception = isinstance(value, type) and issubclass(value, Exception)
    if not callable(value) or is_exception:
        return
    arguments = set(inspect.signature(value).parameters) - {"ax"}  # The head of its page describes `ax`.
    if arguments:
        assert missing(arguments, text) == []


@pytest.mark.parametrize("page", PAGE_OF.values())
def test_the_signatures_shown_are_real(page):
    code = "".join(text for language, text in blocks(read(f"reference/{page}")) if language == "text")
    shown = re.findall(r"^([\w.]+)(\(.*?\))$", code, re.MULTILINE | re.DOTALL)
    assert shown
    for name, signature in shown:
        assert arguments_of(signature) == arguments_of(plain_signature(PUBLIC[name])), name


def test_every_command_and_flag_is_in_its_section(monkeypatch):
    parsers = []

    def capture(parser, *_):
        parsers.append(parser)
        raise SystemExit

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", capture)
    with pytest.raises(SystemExit):
        main([])
    *options, commands = parsers[0]._actions
    common = {flag for action in options for flag in action.option_strings}
    assert missing(common, section("commands.md", "Commands")) == []
    for name, parser in commands.choices.items():
        real = {word for action in parser._actions for word in action.option_strings or [action.metavar]}
        text = section("commands.md", f"softmodes {name}")
        assert missing(real - common, text) == [], name
        assert set(re.findall(r"`(--[\w-]+)", text)) <= real, name


@pytest.mark.parametrize(
    ("title", "old", "new"),
    [
        ("[robot]", "robot = {", "robot = { zzz = 1,"),
        ("[[robot.sections]]", "robot = {", "robot = { sections = [{ zzz = 1 }],"),
        ("[[robot.tendons]]", "robot = {", "robot = { tendons = [{ zzz = 1 }],"),
        ("[[robot.chambers]]", "robot = {", "robot = { chambers = [{ zzz = 1 }],"),
        ("[[robot.masses]]", "robot = {", "robot = { masses = [{ zzz = 1 }],"),
        ("[materials.NAME]", "solver", "materials.mine.zzz = 1\nsolver"),
        ("[[models]]", "models = [{", "models = [{ zzz = 1,"),
        ("[reference]", "reference = {", "reference = { zzz = 1,"),
        ("[modes]", "modes = {", "modes = { zzz = 1,"),
        ("[metrics]", "solver", "metrics.zzz = 1\nsolver"),
        ("[solver]", "solver = {", "solver = { zzz = 1,"),
        ("[sweep]", "solver", "sweep.tilt.zzz = 1\nsolver"),
        ("[tasks]", "solver", "tasks.zzz = 1\nsolver"),
        ("[tasks]", "solver", "tasks.metric_block.zzz = 1\nsolver"),
    ],
)
def test_every_study_key_is_in_its_section(title, old, new, command, tmp_path):
    keys = offered_keys(STUDY.replace(old, new), command, tmp_path)
    assert missing(keys, section("study-file.md", title)) == []


def test_every_table_of_a_study_has_a_section(command, tmp_path):
    headings = " ".join(heading for heading, _ in sections("reference/study-file.md"))
    tables = offered_keys(f"zzz = 1\n{STUDY}", command, tmp_path)
    assert [table for table in tables if f"[{table}" not in headings] == []


def test_every_key_of_a_cluster_file_is_on_its_page(command, tmp_path):
    path = tmp_path / "cluster.toml"
    path.write_text("zzz = 1")
    keys = set(offered_keys(STUDY, command, tmp_path, "--cluster", path))
    assert missing(keys - {"driver"}, read("reference/cluster-file.md")) == []


def offered_keys(study, command, folder, *options):
    """The keys that the real reader offers in place of an unknown one."""
    path = folder / "study.toml"
    path.write_text(study)
    _, _, refusal = command("run", path, "-o", folder / "none.zarr", "--dry-run", *options)
    return re.search(r"one of: (.*)\.", refusal)[1].split(", ")


def test_every_stored_variable_and_status_is_in_its_section(store):
    ds = sm.open(store)
    statuses = f"{ds.status.flag_meanings} {ds.metric_status.flag_meanings}".split()
    assert missing(ds.coords, section("dataset.md", "Dimensions and coordinates")) == []
    assert missing(ds.data_vars, section("dataset.md", "Variables")) == []
    assert missing(statuses, section("dataset.md", "Statuses")) == []


def test_every_variable_that_a_method_returns_is_in_its_section(store):
    methods = sm.open(store).softmodes
    ranking = section("accessor.md", "ds.softmodes.rank") + section("ranking.md", "Columns")
    assert missing(methods.rank("1%"), ranking) == []
    assert missing(methods.convergence(), section("accessor.md", "ds.softmodes.convergence")) == []
    assert missing(methods.orbit("pcc-2", 1, 0.01), section("accessor.md", "ds.softmodes.orbit")) == []


def test_every_json_key_is_in_its_section(store, command):
    status = json.loads(command("status", store, "--json")[1])
    assert missing(status, section("commands.md", "softmodes status")) == []
    (robot,) = json.loads(command("rank", store, "--tolerance", "1 mm", "--json")[1])
    rejected = robot["models"][0]
    keys = [*robot, *rejected, *rejected["deciding"], *robot["convergence"][0], *robot["reference_checks"][0]]
    assert missing(keys, section("ranking.md", "JSON") + section("ranking.md", "Columns")) == []


def test_every_example_kind_theory_and_material_is_listed():
    assert missing(EXAMPLES, section("commands.md", "softmodes init")) == []
    assert missing(KINDS, section("models.md", "Kinds")) == []
    assert missing(THEORIES, section("models.md", "Theories")) == []
    assert missing(LIBRARY, section("materials.md", "Materials")) == []
