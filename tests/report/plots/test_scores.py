import io
import warnings
from functools import partial
from itertools import combinations

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.text import Text

from lab.errors import InputError
from lab.report import diagrams, plots
from lab.report.plots.labels import labels
from tests.report.cases import AWKWARD, CHINESE, FORMULA, MATHS

NAMES = [MATHS, FORMULA, CHINESE, "_private"]
SCORES = pd.DataFrame(
    [(name, k, k / 10, k / 11, k / 9) for name in NAMES for k in (1, 5)],
    columns=["pipeline", "k", "mean", "low", "high"],
)
TIMES = pd.to_datetime(["2020-01-01", "2024-01-01", None, "2021-01-01"])


def drawn(figure):
    """The texts of a figure, once it has been drawn without a warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert figure._repr_png_().startswith(b"\x89PNG")
    texts = [text for text in figure.findobj(Text) if text.get_visible()]
    assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())
    return {text.get_text().replace("\n", " ") for text in texts}


@pytest.mark.parametrize(
    "plot",
    [
        lambda: plots.comparison(SCORES),
        lambda: plots.recall_curve(SCORES, y="mean"),
        lambda: plots.tradeoff(SCORES, "k", "mean"),
        lambda: plots.learning_curve(SCORES, "k", "mean"),
        lambda: plots.categories(SCORES, category="pipeline", by="k"),
        lambda: plots.heatmap(SCORES, "pipeline", "k"),
        lambda: diagrams.timeline(pd.DataFrame({"text": NAMES, "time": TIMES})),
        lambda: diagrams.graph(
            pd.DataFrame({"from_entity": NAMES, "to_entity": MATHS, "rel_type": FORMULA})
        ),
    ],
)
def test_labels_stay_text_and_global_settings_stay_as_they_were(plot):
    with mpl.rc_context({"text.usetex": True, "axes.grid": True}):
        before = {key: mpl.rcParams[key] for key in mpl.rcParams if key != "backend"}
        assert {text.replace(" ", "") for text in drawn(plot())} >= {
            name.replace(" ", "") for name in NAMES
        }
        assert before == {key: mpl.rcParams[key] for key in before}


def test_a_failed_pipeline_has_no_dot(report):
    figure = report.plot()
    assert drawn(figure) >= {"broken", "failed", "0.667"}
    assert any(text.startswith("broken on counting: failed") for text in drawn(figure))
    assert pd.notna(figure.axes[0].lines[0].get_xdata()).tolist() == [True, True, True, False]


def test_the_recall_curve_agrees_with_the_metric(report):
    forward = report.plot("recall").axes[0].lines[1]
    recall = dict(zip(forward.get_xdata(), forward.get_ydata(), strict=True))
    assert [recall[k] for k in (1, 2, 10, 20)] == pytest.approx([1 / 3, 2 / 3, 2 / 3, 1])


@pytest.mark.parametrize("kind", ["categories", "tokens", "time", "write", "query"])
def test_the_plots_of_a_run_name_its_pipelines(awkward_report, kind):
    assert drawn(awkward_report.plot(kind)) >= set(AWKWARD[1:])


def cell_texts(ax):
    return [text.get_text().replace("\n", " ") for text in ax.texts]


def test_the_heat_map_holds_each_variant(sweep_report):
    (ax,) = sweep_report.plot("sweep", x="b").axes
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "k1")
    assert cell_texts(ax) == [f"{mean:.3f}" for mean in sweep_report.table()["recall@5"][1:]]


def test_each_grid_has_its_own_map_and_a_cell_with_a_failure_has_no_score(grids_report):
    cube, line = grids_report.plot("sweep").axes
    assert cell_texts(cube) == ["0.667", "0.333", "0.000", "0.333", "0.333", "1 of 2 failed"]
    assert cube.collections[0].get_array().mask.ravel().tolist() == [False] * 5 + [True]
    assert cell_texts(line) == ["0.667", "0.333"]
    assert len(grids_report.plot("sweep", x="reverse").axes) == 1
    with pytest.raises(InputError, match="two parameters of one grid"):
        grids_report.plot("sweep", x="reverse", y="first")


@pytest.mark.parametrize("kind", ["comparison", "recall", "categories", "query", "sweep"])
def test_a_pdf_is_a_column_wide_with_truetype_fonts(sweep_report, kind):
    pdf = io.BytesIO()
    sweep_report.plot(kind).savefig(pdf, format="pdf")
    assert b"/MediaBox [ 0 0 234 " in pdf.getvalue()
    assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()


@pytest.mark.parametrize("width", ["column", "page"])
@pytest.mark.parametrize("plot", [plots.comparison, partial(plots.tradeoff, x="k", y="mean")])
def test_long_names_are_whole_apart_and_inside_the_figure(plot, width):
    names = [
        f"hybrid[encoder=sentence-transformers/all-MiniLM-L6-v2,w={n},method=zscore]"
        for n in range(12)
    ]
    figure = plot(pd.DataFrame({"pipeline": names, "k": 1, "mean": 0.5}), width=width)
    figure.draw_without_rendering()
    texts = [
        text
        for text in figure.findobj(Text)
        if text.get_text().startswith("hybrid") and text.get_visible()
    ]
    assert sorted(text.get_text().replace("\n", "") for text in texts) == sorted(names)
    boxes = [text.get_window_extent() for text in texts]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_names_that_must_be_cut_still_differ():
    assert len(set(labels(["a" * 200 + middle + "z" * 200 for middle in "12"], 50))) == 2


def test_a_point_under_others_can_still_be_seen():
    table = pd.DataFrame({"pipeline": ["everything", "same"], "tokens": 9, "mean": 0.5})
    first, second = plots.tradeoff(table, "tokens", "mean").axes[0].lines
    assert second.get_fillstyle() == "none" and first.get_markersize() > second.get_markersize()


def test_a_sweep_is_cut_to_the_baseline_and_its_best(sweep_report):
    names = [text.get_text() for text in sweep_report.plot("recall").legends[0].get_texts()]
    scores = sweep_report.table().set_index("pipeline")["recall@5"]
    assert len(names) == 6 and names[0] == "bm25"
    assert scores[names[1:]].min() >= scores.drop(names).max()


def test_a_timeline_tells_retired_from_live():
    memories = pd.DataFrame({"text": ["Acme", "Borealis"], "time": TIMES[:2]})
    figure = diagrams.timeline(memories.assign(valid_until=TIMES[1:3]))
    assert drawn(figure) >= {"Acme  (retired)", "Borealis"}


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda: plots.comparison(SCORES, "maen"), "Did you mean 'mean'"),
        (lambda: plots.comparison(SCORES.head(0)), "no rows"),
        (lambda: diagrams.timeline(pd.DataFrame({"text": ["a"], "time": None})), "has a time"),
        (lambda: diagrams.timeline(pd.DataFrame({"text": ["a"] * 201, "time": 0})), "limit"),
    ],
)
def test_what_cannot_be_drawn_is_refused(plot, message):
    with pytest.raises(InputError, match=message):
        plot()


@pytest.mark.parametrize("kind", ["recall", "categories", "time"])
def test_the_axes_the_legend_and_the_footnote_stand_apart(grids_report, kind):
    figure = grids_report.plot(kind)
    figure.draw_without_rendering()
    parts = [figure.axes[0], figure.legends[0], figure.texts[-1]]
    boxes = [part.get_tightbbox() for part in parts]
    assert "unlucky" in parts[2].get_text() and boxes[2].y0 >= 0
    assert boxes[0].y0 >= boxes[1].y1 and boxes[1].y0 >= boxes[2].y1
