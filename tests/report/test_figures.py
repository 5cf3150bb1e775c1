import io
import warnings
from collections import Counter
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import xarray
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image

import softmodes as sm
from softmodes.report.colours import look_at
from tests.killed import is_early, write_killed
from tests.report_studies import MATERIAL_NAMES, MODEL_NAMES
from tests.robots import arm

CURVES = ["frequency", "frechet", "frechet_integral", "coherence", "coherence_integral"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def draw(dataset, name, *arguments, **keys):
    return getattr(dataset.softmodes.plot, name)(*arguments, ax=Figure(), **keys)


def line(axes, label):
    return next(line for line in axes.lines if line.get_label() == label)


def marks(axes, kind):
    return sorted(x for line in axes.lines if line.get_gid() == kind for x in np.atleast_1d(line.get_xdata()))


def texts(figure):
    """The words as they are drawn."""
    stream = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(stream, format="svg")
    return [node.text for node in ElementTree.fromstring(stream.getvalue()).findall(".//{*}text")]


@pytest.mark.parametrize(
    ("name", "factor", "label"),
    [
        ("frechet", 1e3, "f in z (mm)"),
        ("frechet_integral", 1e4, "F in z (cm²)"),
        ("coherence", 1, "g in z"),
        ("coherence_integral", 1, "G in z (m)"),
    ],
)
def test_a_metric_is_drawn_by_component_and_mode_with_its_unit(paper, name, factor, label):
    axes = np.reshape(draw(paper.sel(mode=[1, 2]), name).axes, (2, 2))
    expected = paper[name].sel(model="pcc-3", mode=2, component="z").isel(s=-1, missing_dims="ignore")
    assert line(axes[1, 1], "pcc-3").get_ydata() == pytest.approx(factor * expected.values)
    assert (axes[1, 0].get_ylabel(), axes[1, 0].get_xlabel()) == (label, "energy (J)")


def test_frequency_starts_at_the_linear_one(paper):
    x, y = line(draw(paper, "frequency").axes[1], "rigid-10").get_data()
    assert (x[0], 2 * np.pi * y[0]) == pytest.approx((0, 34.21840443))
    assert y[1:] == pytest.approx(paper.frequency.loc["rigid-10", 2].values)


def test_a_sweep_shows_its_worst_errors(sweep):
    cells = sweep.sel(model="pcc-2", mode=1, s=1.0, component="x")
    worst = {"frechet": 1e3 * cells.frechet.max(axis=(0, 1)), "coherence": cells.coherence.min(axis=(0, 1))}
    for name, expected in worst.items():
        axes = draw(sweep.chunk(length=1), name).axes[0]
        assert line(axes, "pcc-2").get_ydata() == pytest.approx(expected.values)
    expected = (100 * sweep.frechet_max.sel(model="pcc-2", mode=1) / sweep.length).max().item()
    assert line(draw(sweep, "error").axes[0], "pcc-2").get_xydata()[0] == pytest.approx([2, expected])


def test_resonant_unstable_and_missing_cells_are_marked(spoiled_store):
    dataset = sm.open(spoiled_store).sel(mode=1, component="x", model=["pcc-1", "pcc-4", "rigid-10"]).load()
    dataset.floquet_radius.loc["pcc-1", 0.2] = 1.5
    resonant = dataset.energy[dataset.is_resonant.loc["pcc-4"] == 1].values.tolist()
    for name in CURVES:
        axes = draw(dataset, name).axes[0]
        assert [marks(axes, kind) for kind in ("resonant", "unstable", "missing")] == [resonant, [0.2], [0.5]]
    assert resonant
    assert marks(draw(dataset, "error").axes[0], "missing") == [4]
    with pytest.warns(sm.SoftmodesWarning, match="pcc-4 has no orbit"):
        assert "pcc-4 missing" in texts(draw(dataset, "shapes", energy=0.5, phases=[0]))


@pytest.mark.parametrize("metric", ["frechet", "shape_error", "frequency_error"])
def test_errors_are_drawn_before_the_first_result(empty_store, metric):
    figure = draw(sm.open(empty_store), "error", "2%", metric=metric)
    assert marks(figure.axes[0], "missing") == [1, 1, 2, 2, 3, 4]
    assert ("tolerance" in texts(figure)) == (metric == "frechet")


@pytest.mark.parametrize("metric", ["frechet", "frequency_error"])
def test_a_model_holds_where_its_curve_stays_below_the_tolerance(paper, metric):
    criteria = {"modes": [1, 2], "energy_max": 0.25}
    criteria |= {"tolerance": "11.5 mm"} if metric == "frechet" else {"frequency_tolerance": "17.5%"}
    axes = draw(paper, "error", metric=metric, against="energy", **criteria).axes[0]
    (limit,) = {y for line in axes.lines if line.get_gid() == "tolerance" for y in line.get_ydata()}
    with warnings.catch_warnings(action="ignore"):
        ranking = paper.softmodes.rank(**criteria)
    cells = paper.sel(model="pcc-3", mode=[1, 2], energy=slice(0.25))
    expected = 1e3 * cells.frechet_max if metric == "frechet" else 100 * abs(cells.frequency_error)
    assert line(axes, "pcc-3").get_ydata() == pytest.approx(expected.max("mode").values)
    for model in paper.model.values[:-1]:
        energies, errors = line(axes, model).get_data()
        held = energies[np.logical_and.accumulate(errors <= limit)]
        assert held.max(initial=0) == ranking.holds_to.loc[model]
    assert len(set(ranking.holds_to.values[:-1])) > 1
    assert marks(axes, "lacking") == pytest.approx(energies)  # pcc-1 has no mode 2.


def amplitude_labels(axes):
    (top,) = axes.child_axes
    return dict(zip(top.get_xticks(), (label.get_text() for label in top.get_xticklabels()), strict=True))


def test_an_energy_has_the_references_amplitude_even_if_that_falls(paper):
    dataset = paper.sel(mode=2).copy(deep=True)
    dataset.tip_amplitude.loc["rigid-10", 1.0] = 0.001
    expected = 1e3 * dataset.tip_amplitude.loc["rigid-10"]
    for name, keys in (("frequency", {}), ("coherence", {}), ("error", {"against": "energy"})):
        labels = amplitude_labels(draw(dataset, name, **keys).axes[0])
        assert list(map(float, labels.values())) == pytest.approx(expected.loc[list(labels)].values, rel=5e-3)
        assert len(labels) > 2
    words = f"rigid-10 moves {expected.loc[0.5].item():.3g} mm"
    assert words in draw(dataset, "shapes", energy=0.5, phases=[0]).get_suptitle()
    assert words in draw(dataset, "error", energy_max=0.5).get_suptitle()
    assert "moves" not in draw(dataset, "error", energy_max=0.52).get_suptitle()
    assert "those of pcc-3" in draw(dataset.sel(model=["pcc-3", "pcc-2"]), "frechet").get_suptitle()


def test_a_sweep_has_a_range_of_amplitudes(sweep):
    amplitudes = 1e3 * sweep.tip_amplitude.sel(model="polynomial-6", mode=1, energy=0.8)
    text = amplitude_labels(draw(sweep.sel(mode=1), "frechet").axes[0])[0.8]
    assert list(map(float, text.split("–"))) == pytest.approx(np.sort(amplitudes, None)[[0, -1]], rel=5e-3)
    assert f"{text} mm" in draw(sweep, "choice", "5%").get_suptitle()


def test_missing_cells_lie_off_the_scale(spoiled_store):
    dataset = sm.open(spoiled_store).sel(mode=2, component="x").load()
    for name, keys in (*((name, {}) for name in CURVES), ("error", {}), ("error", {"against": "energy"})):
        axes = draw(dataset, name, **keys).axes[0]
        (crosses,) = [line for line in axes.lines if line.get_gid() == "missing"]
        assert crosses.get_transform().transform(crosses.get_xydata())[:, 1].min() > axes.bbox.ymax
        assert np.isnan(line(axes, "pcc-5").get_ydata()[-20:]).all()
    # Only some of its cells are missing, so its error is a lower bound.
    point = line(draw(sm.open(spoiled_store), "error").axes[0], "pcc-4")
    assert point.get_fillstyle() == "none"


def test_a_killed_sweep_shows_the_robots_that_it_has(sweep_store, sweep, tmp_path):
    killed = sm.open(write_killed(sweep_store, tmp_path / "killed.zarr", is_early)).load()
    early = sweep.sel(model="pcc-2", mode=1).stack(robot=["length", "young_modulus"]).isel(robot=slice(3))
    for name, keys, expected in (
        ("frechet", {}, early.frechet.sel(s=1.0, component="x")),
        ("error", {"tolerance": "5 mm", "against": "energy"}, early.frechet_max),
    ):
        figure = draw(killed, name, **keys)
        assert line(figure.axes[0], "pcc-2").get_ydata() == pytest.approx(1e3 * expected.max("robot").values)
        assert "3 of 6" in figure.get_suptitle()
    tiles = draw(killed, "choice", "1e-3 mm").axes[0].collections
    assert {tile.get_label(): len(tile.get_paths()) for tile in tiles} == {"no model": 3, "no verdict yet": 3}


def test_rounding_is_not_drawn_as_an_error(paper):
    dataset = paper.sel(mode=1, model=["pcc-1", "pcc-2", "rigid-10"]).copy(deep=True)
    noise = np.random.default_rng(0).uniform(1e-18, 1e-15, dataset.sizes["energy"])
    for name in ("frechet", "frechet_integral"):
        dataset[name].loc[{"component": "z"}] = xarray.DataArray(noise, dims="energy")
        across, along = draw(dataset, name).axes
        assert (line(across, "pcc-1").get_ydata().all(), line(along, "pcc-1").get_ydata().any()) == (
            True,
            False,
        )
        assert "zero" in along.texts[0].get_text()
    dataset.frechet.loc["pcc-2"] = 1e-16
    for against, zeros in (("coordinates", [2]), ("energy", dataset.energy.values.tolist())):
        axes = draw(dataset, "error", against=against).axes[0]
        assert marks(axes, "zero") == zeros
        assert axes.get_ylim()[0] > 1
    dataset.linear_frequency[:] = 2
    dataset.frequency[:] = 2 + 1e3 * noise
    assert np.ptp(draw(dataset, "frequency").axes[0].get_ylim()) > 1e-4


def test_a_mode_that_a_model_lacks_is_not_missing(paper):
    assert not marks(draw(paper.sel(mode=5), "frechet").axes[0], "missing")


def test_a_model_keeps_its_colour_in_every_figure_and_selection(sweep):
    some = sweep.sel(model=["polynomial-2", "pcc-3"], mode=1)
    figures = [
        draw(sweep.sel(mode=1), "frequency"),
        *(draw(some, name) for name in ("frechet", "error", "shapes")),
    ]
    assert len({line(figure.axes[0], "polynomial-2").get_color() for figure in figures}) == 1
    assert len({line(figures[0].axes[0], label).get_color() for label in sweep.model.values}) == 7
    (tiles,) = draw(some, "choice", "1 m").axes[0].collections
    assert to_hex(tiles.get_facecolor()[0]) == line(figures[0].axes[0], "polynomial-2").get_color()
    assert len({look_at(place) for place in range(40)}) == 40


def test_shapes_are_the_backbones_at_each_phase(paper):
    axes = draw(paper, "shapes", modes=2, energy=0.5, phases=[0, 0.3]).axes[1]
    period = 1 / paper.frequency.loc["pcc-3", 2, 0.5].item()
    orbit = paper.softmodes.orbit("pcc-3", 2, 0.5, time=[0.3 * period], s=[1])
    assert line(axes, "pcc-3").get_xydata()[-1] == pytest.approx(orbit.position.values.ravel())
    assert axes.yaxis_inverted()


def test_a_tilted_rod_has_an_arrow_for_gravity(no_reference_store, paper):
    (arrow,) = draw(sm.open(no_reference_store), "shapes", phases=[0]).axes[0].texts
    assert (arrow.get_text(), *np.sign(np.round(arrow.xyann))) == ("g", -1, 0)
    assert not draw(paper, "shapes", modes=1, phases=[0]).axes[0].texts


def test_the_map_shows_each_robots_choice(sweep):
    shuffled = sweep.isel(length=[2, 0, 1])
    axes = draw(shuffled, "choice", "1%", x="young_modulus").axes[0]
    choices, drawn = sweep.softmodes.rank("1%").choice, 0
    for tiles in axes.collections:
        for path in tiles.get_paths():
            across, up = path.vertices[:4].mean(axis=0).round().astype(int)
            assert tiles.get_label() == (choices[up, across].item() or "no model")
            drawn += 1
    assert (drawn, axes.get_ylabel()) == (6, "length (m)")


def test_the_map_takes_a_rate(sweep):
    figure = draw(sweep, "choice", "5%", rate="20 Hz")
    drawn = {tiles.get_label(): len(tiles.get_paths()) for tiles in figure.axes[0].collections}
    with warnings.catch_warnings(action="ignore"):
        fast, slow = (sweep.softmodes.rank("5%", rate=rate).choice.values for rate in (None, "20 Hz"))
    assert drawn == Counter(label or "no model" for label in slow.flat)
    assert (fast != slow).any()
    assert "20 Hz" in figure.get_suptitle()


def test_the_map_of_a_third_dimension_holds_for_all_of_it(sweep):
    cube = sweep.expand_dims(batch=[1, 2])
    axes = draw(cube, "choice", "1%", x="batch", y="young_modulus").axes[0]
    ranking = sweep.softmodes.rank("1%")
    holds = ranking.verdict.isin(["chosen", "holds"]).all("length")
    for tiles in axes.collections:
        for path in tiles.get_paths():
            held = holds.model[holds[round(path.vertices[:4, 1].mean())]]
            assert tiles.get_label() == (
                held.model[held.dofs.argmin("model")].item() if held.size else "no model"
            )


def test_the_animation_runs_on_one_clock(paper, tmp_path):
    figure = Figure()
    animation = paper.softmodes.plot.animation(energy=0.5, periods=1, frames=4, ax=figure)
    animation.save(tmp_path / "swing.gif", writer="pillow", dpi=40)
    assert Image.open(tmp_path / "swing.gif").n_frames == 4
    time = 0.75 / paper.frequency.loc["rigid-10", 1, 0.5].item()
    tip = paper.softmodes.orbit("pcc-1", 1, 0.5, time=[time], s=[1]).position.values.ravel()
    assert line(figure.axes[0], "pcc-1").get_xydata()[-1] == pytest.approx(tip)


@pytest.mark.parametrize("name", [*CURVES, "shapes", "error"])
def test_every_figure_takes_a_selection_or_a_comparison(paper, name):
    compared = sm.compare(sm.PCC(arm(), 2), sm.RigidChain(arm(), 10), 1, [0.1])
    for dataset in (
        paper.sel(model="pcc-2", mode=2, energy=0.5, s=1.0, component="x"),
        paper.where((paper.kind == "pcc") & (paper.energy < 0.3), drop=True).sel(mode=[2]),
        paper.sel(mode=1).softmodes.by_order(),
        compared,
    ):
        assert np.isfinite(line(draw(dataset, name).axes[0], "pcc-2").get_ydata()).all()


def test_a_figure_draws_into_the_callers_axes(paper):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert paper.sel(mode=1, component="x", drop=True).softmodes.plot.frechet(s=0.43, ax=right) is figure
    assert not left.lines
    expected = paper.frechet.loc["pcc-1", 1, :, :, "x"][:, 4]
    assert line(right, "pcc-1").get_ydata() == pytest.approx(1e3 * expected.values)
    with pytest.raises(sm.InputError, match="2 by 5 panels"):
        paper.softmodes.plot.frechet(ax=left)


def test_without_axes_pyplot_makes_the_figure(paper):
    from matplotlib import pyplot

    figure = paper.softmodes.plot.error()
    assert pyplot.gcf() is figure
    pyplot.close(figure)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_are_drawn_as_typed(names_store):
    dataset = sm.open(names_store).isel(material=[1, 0]).load()
    for name in ("frechet", "error", "shapes"):
        assert {f"{x}-{n}" for n, x in enumerate(MODEL_NAMES, 1)} <= set(texts(draw(dataset, name)))
    assert f"material = {MATERIAL_NAMES[1]}" in texts(draw(dataset, "frequency"))
    assert {*MATERIAL_NAMES, f"{MODEL_NAMES[0]}-1"} <= set(texts(draw(dataset, "choice", "1 m")))


def test_a_figure_that_cannot_be_drawn_says_why(paper, no_reference_store, empty_store, sweep):
    for dataset, name, keys, words in (
        (sm.open(no_reference_store), "frechet", {}, "no reference"),
        (sm.modes(sm.PCC(arm(), 1), 1, [0.1]), "error", {}, "no reference"),
        (sm.open(empty_store), "shapes", {}, "pending"),
        (paper, "choice", {"tolerance": "1%"}, "needs a sweep"),
        (paper, "trace", {}, "trace = true"),
        (paper, "error", {"metric": "shape"}, "unknown"),
        (paper, "error", {"against": "time"}, "unknown"),
        (sweep, "choice", {}, "needs a tolerance"),
        (sweep, "choice", {"tolerance": "1%", "x": "lenght"}, 'Did you mean "length"'),
    ):
        with pytest.raises(sm.InputError, match=words):
            draw(dataset, name, **keys)
