"""Missing values, levels, new data and outcomes."""

import datetime
import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tidycv.errors import DataError, FormulaError, TidycvWarning
from tidycv.formula import Terms, parse_formula
from tidycv.notes import collecting

NAN = np.nan
DATA = pl.DataFrame({
    "y": [1.0, 2, 3, 4, 5, 9], "x": [1.0, 2, 3, 4, 5, 6], "z": [2, 0, 1, 5, 3, 4],
    "g": list("aabbcc"), "h": list("uvuvuu"), "flag": [True, False] * 3, "code": list("112233"),
})  # fmt: skip


def expand(formula, frame=DATA):
    return parse_formula(formula).expand(frame.schema)


def learn(formula, frame=DATA, usable=None, **options):
    return expand(formula, frame).learn(frame, usable, **options)


def encode(formula, new, **options):
    with collecting() as notes:
        design = learn(formula, **options)[0].evaluate(pl.DataFrame(new)).design()
    return design, notes


def test_terms_name_the_columns_that_they_need():
    terms = expand("log(y) ~ . - z - h - flag - code + factor(code):g + offset(log(z))")
    assert terms.predictor_columns == ("x", "g", "code", "z")
    assert terms.label_columns == ("g",)
    assert (terms.outcome_columns, terms.outcome.name) == (("y",), "log(y)")
    assert terms.variables_of("g:factor(code)") == ("g", "factor(code)")
    assert terms.has_offset
    assert not terms.has_trials


@pytest.mark.parametrize(
    ("formula", "plain"),
    [
        ("y ~ . - x + `g`", True), ("~ x", True), ("y ~ 1", True), ("y ~ x - 1", False),
        ("y ~ x:g", False), ("log(y) ~ x", False), ("y ~ log(x)", False), ("y + z ~ x", False),
    ],
)  # fmt: skip
def test_plain_formulas_only_list_columns(formula, plain):
    assert parse_formula(formula).is_plain is plain


@pytest.mark.parametrize(
    ("sharing", "formulas"),
    [
        ("fixed", ["log(y) ~ x * g", "y ~ poly(x, 2, raw = TRUE)", "y ~ cut(x, c(0, 3, 9))"]),
        ("span", ["y ~ poly(x, 2) * g", "y ~ g / scale(x)", "y ~ scale(x) * g * poly(z, 2)"]),
        ("learned", ["y ~ poly(x, 2) - 1", "y ~ scale(x):g", "y ~ scale(x) + scale(x):z"]),
        ("learned", ["y ~ ns(x, 2)", "y ~ bs(x)", "y ~ cut(x, 2)", "y ~ cut(x, c(2))"]),
        ("learned", ["scale(y) ~ x", "y ~ I(scale(x)^2)", "y ~ offset(scale(x))"]),
        ("learned", ["y ~ I(x > mean(x))", "y ~ cut(x, c(0, median(x), 9))"]),
    ],
)
def test_sharing(sharing, formulas):
    assert [expand(formula).sharing for formula in formulas] == [sharing] * len(formulas)


def test_transforms_learn_from_all_rows_and_levels_from_usable_complete_ones():
    frame = DATA.with_columns(z=pl.Series([1, 2, 3, 4, 5, None]))
    usable = np.arange(6) != 4
    encoder, design = learn("y ~ scale(x, scale = FALSE) + z + g", frame, usable)
    assert encoder.levels == {"g": ("a", "b")}
    assert_array_equal(design.x[:, 0], np.arange(1, 7) - 3.5)
    assert_array_equal(design.x[:, 2], [0, 0, 1, 1, NAN, NAN])
    assert design.complete.tolist() == [True] * 4 + [False] * 2
    assert usable.sum() == 5


def test_nested_transforms_keep_their_training_values():
    design, _ = encode("y ~ I(x - mean(x)) + I(scale(x)^2) + cut(x, 2)", {"x": [5.5]})
    assert_allclose(design.x, [[2, 4 / 3.5, 1]])


def test_a_novel_level_makes_its_row_incomplete():
    design, notes = encode("y ~ g", {"g": ["b", "new", None]})
    assert design.complete.tolist() == [True, False, False]
    assert [item.code for item in notes] == ["novel-level"]
    assert "'new' (1 row)" in notes[0].message


def test_a_declared_level_with_no_rows_is_novel_unless_it_is_open():
    frame = DATA.cast({"g": pl.Enum(["c", "other", "a", "b"])})
    closed, _ = encode("y ~ g", {"g": ["other"]}, frame=frame)
    opened, notes = encode(
        "y ~ g", {"g": ["other", "b"]}, frame=frame, open_levels={"g": ["other"]}
    )
    assert not closed.complete.any()
    assert opened.complete.all()
    assert opened.x.tolist() == [[0, 0], [0, 1]]
    assert not notes


def test_a_new_value_does_not_pass_for_a_label():
    design, notes = encode('y ~ factor(h, labels = c("w", "x"))', {"h": ["v", "x"]})
    assert design.complete.tolist() == [True, False]
    assert notes[0].code == "novel-level"


def test_an_empty_cell_is_novel_only_in_an_interaction():
    new = {"g": ["c", "c"], "h": ["u", "v"]}
    design, notes = encode("y ~ g * h", new)
    assert design.complete.tolist() == [True, False]
    assert "'c:v' (1 row)" in notes[0].message
    assert encode("y ~ g + h", new)[0].complete.all()


def test_cells_cover_variables_and_their_interactions():
    encoder, _ = learn("y ~ g * h * x")
    new = pl.DataFrame({"g": ["a", "c", "c", None], "h": list("vuvu"), "x": [1] * 4})
    with collecting():
        g, h, both = encoder.cells(encoder.evaluate(new).design())
    assert (g.tolist(), h.tolist()) == ([0, 2, 2, -1], [1, 0, 1, 0])
    assert np.maximum(both, -1).tolist() == [1, 4, -1, -1]


def test_trees_keep_missing_predictors_but_not_novel_levels():
    new = {"x": [None, 1, 2], "g": ["b", None, "new"]}
    design, _ = encode("y ~ x + g", new, one_hot=True, keep_missing=True)
    assert_array_equal(design.x[:2], [[NAN, 0, 1, 0], [1, NAN, NAN, NAN]])
    assert design.complete.tolist() == [True, True, False]
    assert learn("y ~ x + g", pl.DataFrame({**new, "y": 1}), keep_missing=True)[1].complete.all()


def test_a_single_level_gets_no_column():
    with pytest.warns(TidycvWarning, match="single-level.*'g'"):
        encoder, design = learn("y ~ g * x", DATA[:2])
    assert encoder.names == ("x",)
    assert design.complete.all()


def test_a_constant_column_scales_to_zero():
    assert learn("y ~ scale(x)", DATA.with_columns(x=0.1))[1].x.tolist() == [[0]] * 6


def test_infinity_is_an_error_that_names_its_source():
    for term in ("log(z)", "poly(log(z), 2)", "I(1/z)"):
        with pytest.raises(DataError, match="infinite in 1 row, first at row 1") as caught:
            learn(f"y ~ {term}")
        assert term in str(caught.value)
    with pytest.raises(DataError, match="'x' is infinite"):
        encode("y ~ x", {"x": [np.inf]})
    with pytest.raises(DataError, match="x:z is too large"):
        encode("y ~ x:z", {"x": [1e200], "z": [1e200]})


@pytest.mark.parametrize("term", ["log(x)", "cut(x, c(0, 3, 9))", "factor(x, levels = 1:6)"])
def test_a_value_made_missing_gets_a_note(term):
    design, notes = encode(f"y ~ {term}", {"x": [-1, None, 2]})
    assert design.complete.tolist() == [False, False, True]
    assert [item.code for item in notes] == ["made-missing"]
    assert "in 1 row" in notes[0].message


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt8, pl.Int64, pl.Float32, pl.Decimal(9, 2)])
def test_arithmetic_is_done_in_floats(dtype):
    design, _ = encode(
        "y ~ I(x * x) + I(x - 120) + x:z", {"x": pl.Series([100]).cast(dtype), "z": 3}
    )
    assert design.x.tolist() == [[10_000, -20, 300]]


@pytest.mark.parametrize("dtype", [pl.Null, pl.String, pl.Float64, pl.Boolean])
def test_all_null_columns_of_any_type_give_incomplete_rows(dtype):
    new = {name: pl.Series([None, None], dtype=dtype) for name in DATA.columns}
    design, notes = encode('y ~ g * poly(x, 2) + flag + factor(z) + I(h == "u") + code', new)
    assert np.isnan(design.x).all()
    assert not design.complete.any()
    assert not notes


def test_whole_numbers_and_labels_match_each_other():
    assert encode("y ~ code", {"code": [2.0, 3.0]})[0].x.tolist() == [[1, 0], [0, 1]]
    assert encode("y ~ factor(z)", {"z": ["1"]})[0].x.tolist() == [[1, 0, 0, 0, 0]]
    assert encode("y ~ flag", {"flag": [0, 1]})[0].x.tolist() == [[0], [1]]


@pytest.mark.parametrize(
    ("term", "new", "words"),
    [
        ("x", {"x": ["a"]}, "'x' held numbers in training"),
        ("x", {"x": ["1"]}, "'x' holds numbers that were read as text"),
        ("I(x == 1)", {"x": ["a"]}, "'x' held numbers in training"),
        ("g", {"g": [1]}, "'g' held labels in training"),
        ("code", {"code": [1.5]}, "'code' held labels in training"),
        ("flag", {"flag": [2]}, "'flag' held True and False"),
        ("x", {"x": [datetime.date(2020, 1, 1)]}, "step_date"),
        ("x", {"X": [1]}, "needs the column 'x'"),
    ],
)
def test_new_data_of_another_type_is_refused(term, new, words):
    with pytest.raises(DataError, match=words):
        encode(f"y ~ {term}", new)


@pytest.mark.parametrize("name", ["^a$", "*", ".", "a`b", "a\\b", "TRUE", "", "a\nb", "T", "身長"])
def test_any_string_is_a_column_name(name):
    frame = pl.DataFrame({"y": [1, 2], "x": [3, 4]}).rename({"x": name})
    (label,) = expand("y ~ .", frame).labels
    assert learn(f"y ~ {label} + I(2 * {label})", frame)[1].x.tolist() == [[3, 6], [4, 8]]
    assert expand(f"{label} ~ y", frame).truth(frame).name == name


def test_from_columns_is_additive_and_leaves_numeric_names_unquoted():
    frame = DATA.rename({"x": "x 1"})
    terms = Terms.from_columns(("x 1", "h", "flag"), ("numeric", "categorical", "boolean"))
    encoder, design = terms.learn(frame)
    assert encoder.names == ("x 1", "hv", "flagTRUE")
    assert design.x[:2].tolist() == [[1, 0, 1], [2, 1, 0]]
    assert (terms.label_columns, terms.outcome_columns, terms.sharing) == (("h",), (), "fixed")
    with pytest.raises(FormulaError, match="no outcome"):
        terms.truth(frame)


def test_truth_has_the_type_that_its_transform_gives():
    assert expand("g ~ x").truth(DATA).equals(DATA["g"], check_dtypes=True, check_names=True)
    assert expand("y > 3 ~ x").truth(DATA).to_list() == [False] * 3 + [True] * 3
    assert expand("factor(z) ~ x").truth(DATA).dtype == pl.Enum(list("012345"))


def test_successes_and_failures_give_a_share_and_trials():
    frame = pl.DataFrame({"s": [1, 0, None, 3], "n": [4, 0, 2, 3]})
    terms = expand("cbind(s, n - s) ~ n", frame)
    assert terms.truth(frame).to_list() == [0.25, None, None, 1]
    assert_array_equal(terms.trials(frame), [4, 0, NAN, 3])
    with pytest.raises(DataError, match="failures must not be negative"):
        expand("cbind(n, s - n) ~ 1", frame).truth(frame)


def test_a_scaled_outcome_is_learned_and_undone():
    terms = expand("scale(sqrt(y)) ~ x")
    truth, y = terms.truth(DATA), np.sqrt(DATA["y"].to_numpy())
    encoder, _ = terms.learn(DATA)
    assert truth.name == terms.outcome.name == "sqrt(y)"
    assert_allclose(truth, y)
    assert_allclose(encoder.scale_outcome(y), (y - y.mean()) / y.std(ddof=1))
    assert_allclose(encoder.restore_outcome(np.array([1.0])), y.mean() + y.std(ddof=1))


@pytest.mark.parametrize(
    ("formula", "code"), [("y ~ x^2", "formula-power"), ("y ~ y + x", "outcome-as")]
)
def test_terms_that_r_drops_get_a_note(formula, code):
    with pytest.warns(TidycvWarning, match=code):
        assert expand(formula).labels == ("x",)


def test_the_design_is_the_only_copy():
    frame = pl.DataFrame({f"x{k}": np.arange(20_000) for k in range(30)})
    terms = expand("~ .", frame)
    tracemalloc.start()
    design = terms.learn(frame)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * design.x.nbytes
