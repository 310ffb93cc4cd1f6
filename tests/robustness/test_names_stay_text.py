"""Names and labels are never read as markup or as mathematics."""

from html.parser import HTMLParser

import matplotlib
import polars as pl
import pytest

import tidycv as tc
from tests.plots.drawing import drawn_text
from tests.robustness.samples import DATA, folds_of

matplotlib.use("Agg")

X, Y, CLASS, EVENT = "$x$", "<script>", "^a|b$", "<i>$y$</i>"
FRAME = pl.DataFrame(
    {X: DATA["z"], Y: DATA["y"], CLASS: DATA["c"].replace({"yes": EVENT, "no": "|"})}
)
# With a table element among these, Quarto would leave the whole output out of a PDF.
OUR_TAGS = {"div", "strong", "pre"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def made():
    recipe = tc.recipe(f"`{Y}` ~ .", FRAME).step_normalize(X).step_dummy(CLASS)
    tree = tc.workflow(f"`{CLASS}` ~ .", tc.decision_tree(min_n=tc.tune(CLASS)).set_event(EVENT))
    tuned = tree.tune_grid(folds_of(FRAME), grid={CLASS: [20, 30]})
    fit = tc.linear_reg().fit(f"`{Y}` ~ .", FRAME)
    return {
        "recipe": recipe,
        "prepped": recipe.prep(),
        "workflow": tree,
        "folds": tc.vfold_cv(FRAME, 3, strata=X, seed=1),
        "fit": fit,
        "summary": fit.summary(),
        "tree": tuned.fit_best(),
        "results": tc.workflow(recipe, tc.linear_reg()).fit_resamples(folds_of(FRAME)),
        "tuned": tuned,
        "matrix": tuned.conf_mat(),
    }


def test_html_shows_each_name_as_it_is(made):
    for name, item in made.items():
        html = item._repr_html_()
        page = Page(html)
        assert page.tags <= OUR_TAGS, name
        assert not set("$|`*") & set(html), name
        shown = [text for text in (X, Y, CLASS, EVENT) if text in repr(item)]
        assert shown, name
        assert all(text in page.text for text in shown), name


@pytest.mark.parametrize(
    ("item", "draw", "names"),
    [
        ("fit", lambda fit: fit.plot_fit(X), [X, Y, CLASS]),
        ("fit", lambda fit: fit.plot_fit(CLASS), [CLASS, EVENT]),
        ("fit", lambda fit: fit.plot_coefficients(), [X]),
        ("tree", lambda tree: tree.plot_tree(), [X, EVENT]),
        ("tuned", lambda tuned: tuned.autoplot("accuracy"), [CLASS]),
        ("tuned", lambda tuned: tc.plot_roc({X: tuned, Y: tuned}), [X, Y, EVENT]),
        ("matrix", lambda matrix: matrix.autoplot(), [EVENT, "|"]),
    ],
)
def test_plots_draw_each_name_as_it_is(made, item, draw, names):
    text = " ".join(drawn_text(draw(made[item])))
    assert [name for name in names if name not in text] == []


def test_a_quarto_shortcode_in_a_name_is_broken_up():
    name = "{{< env HOME >}}"
    text = repr(tc.recipe("~ .", pl.DataFrame({name: [1]})).step_center(name))
    assert "{{<" not in text
    assert name in text.replace("\u2060", "")
