import shutil

import attrs
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import ridge, run_on

NAMES = ["<script>alert(1)</script>", r"$\frac$ [bold]x", "=1+1"]


@pytest.fixture(scope="module")
def run(sim):
    y = sim.y.set_axis(NAMES, axis=1).assign(**{"never <b>seen</b>": 0})
    return run_on(
        attrs.evolve(sim, y=y),
        y="*",
        learners="elasticnet:n_inner=3,alpha=0.7",
        keep_fits=True,
        seed=4,
    )


def test_every_result_plots_on_the_given_axes_with_names_as_text(run, sim, x):
    results = [
        run,
        run.ladder,
        ts.select_grain(x, sim.y, ridge, ts.cv(3), n_inner=2),
        ts.grain_contrasts(run),
        ts.paired_contrast(run, "ensemble", "day|elasticnet"),
        ts.occlusion(run, permutations=1),
        ts.response_curve(run, "week|elasticnet", "mean"),
        ts.response_curve(run, "week|elasticnet", {"bin": 1}, {"bin": 2}, n=5),
        ts.tss_inflation(sim.y, run.folds, replicates=9),
        ts.check_records(sim.readings, "unit"),
    ]
    for result in results:
        figure, ax = plt.subplots()
        assert ts.plot(result, ax) is ax
        assert ax.has_data()
        figure.canvas.draw()
    with pytest.raises(ts.TimesiftError, match="no plot"):
        ts.plot(sim.y)


def test_the_ladder_plot_shows_the_levels(run):
    assert_allclose(
        np.asarray(ts.plot(run.ladder).lines[0].get_ydata(), float), run.candidates["score"]
    )


@pytest.mark.filterwarnings("error::timesift_core.TimesiftWarning")
@pytest.mark.parametrize(
    "options", [{"n_inner": None}, {"response": "continuous", "sift": "month"}]
)
def test_other_kinds_of_run_get_a_whole_report(sim, tmp_path, options):
    ts.report(run_on(sim, **options), tmp_path / "report.html")
    assert "What part of the record mattered" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_in_a_browser(run, tmp_path, width):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no browser")
    from playwright.sync_api import sync_playwright

    ts.report(run, tmp_path / "report.html")
    requests, dialogs = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(
            viewport={"width": width, "height": 800}
        )
        page.on("request", lambda request: requests.append(request.url))
        page.on("dialog", lambda dialog: dialogs.append(dialog.dismiss()))
        page.goto((tmp_path / "report.html").as_uri())
        text = page.inner_text("body")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 5
    assert (dialogs, [url for url in requests if not url.startswith(("data:", "file:"))]) == (
        [],
        [],
    )
    assert text.index(run.verdict) < text.index("The ladder") < text.index("Methods")
    for expected in (
        *NAMES,
        "in no figure: never <b>seen</b>",
        "alpha=0.7",
        "run 4",
        "linear pack",
        "true skill near",
    ):
        assert expected in text
