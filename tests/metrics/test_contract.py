"""What every built-in metric must do."""

import pickle
import pydoc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import tidycv as tc
from tidycv.errors import DataError, TidycvWarning
from tidycv.metrics.metric import BUILT_IN

ROWS = 40
FORMS = [
    pytest.param(metric, classes, id=f"{name}-{classes}")
    for name, metric in BUILT_IN.items()
    for classes in ([0] if metric.kind == "numeric" else [2, 3] if metric.estimators else [2])
]
every_metric = pytest.mark.parametrize("metric", BUILT_IN.values(), ids=BUILT_IN)
every_form = pytest.mark.parametrize(("metric", "classes"), FORMS)


def arrays(metric, classes):
    """A truth, and the estimates of three candidates."""
    rng = np.random.default_rng(5)
    if metric.kind == "numeric":
        truth = rng.poisson(5, ROWS) + 1.0
        return truth, truth * rng.uniform(0.5, 1.5, (3, ROWS))
    truth = np.arange(ROWS) % classes
    raw = rng.integers(1, 6, (3, ROWS, classes)) + (truth[:, None] == np.arange(classes))
    shares = raw / raw.sum(axis=2, keepdims=True)
    return truth, shares if metric.kind == "prob" else shares.argmax(axis=2)


def frame(metric, classes):
    truth, (estimate, *_) = arrays(metric, classes)
    if metric.kind == "prob":
        return pl.DataFrame({"y": truth} | {f".pred_{k}": estimate[:, k] for k in range(classes)})
    return pl.DataFrame({"y": truth, ".pred_class" if classes else ".pred": estimate})


@every_form
def test_candidates_together_equal_each_alone_and_the_frame(metric, classes):
    truth, estimate = arrays(metric, classes)
    truth.flags.writeable = estimate.flags.writeable = False
    together = metric.score(truth, estimate, n_classes=classes)
    alone = [metric.score(truth, one[None], n_classes=classes)[0] for one in estimate]
    assert_allclose(together, alone, rtol=1e-12)
    assert ((metric.bounds[0] <= together) & (together <= metric.bounds[1])).all()
    result = metric(frame(metric, classes), "y")
    assert result.columns == [".metric", ".estimator", ".estimate"]
    assert result.rows() == [(metric.name, metric.estimator_for(classes), pytest.approx(alone[0]))]


@every_form
def test_weights_act_as_repeated_rows_at_any_scale(metric, classes):
    metric = metric.with_options(bias=True) if metric is tc.ccc else metric
    truth, estimate = arrays(metric, classes)
    times = np.random.default_rng(1).integers(0, 4, ROWS)
    repeated = metric.score(truth.repeat(times), estimate.repeat(times, 1), n_classes=classes)
    for scale in (1.0, 1e-7):
        weighted = metric.score(truth, estimate, weights=times * scale, n_classes=classes)
        assert_allclose(weighted, repeated, rtol=1e-9, atol=1e-12)


@every_form
def test_degenerate_rows_give_a_value_or_nan_in_silence(metric, classes):
    truth, estimate = arrays(metric, classes)
    assert np.isnan(metric.score(truth, estimate, weights=np.zeros(ROWS), n_classes=classes)).all()
    for rows in ([0], [1], [0, 0], truth == truth[0], truth != truth[0]):
        for weights in (None, np.full(len(truth[rows]), 0.1)):
            values = metric.score(
                truth[rows], estimate[:, rows], weights=weights, n_classes=classes
            )
            assert values.shape == (3,)
            assert not np.isinf(values).any()


@every_form
def test_incomplete_rows_and_row_order_do_not_matter(metric, classes):
    data = frame(metric, classes)
    gaps = [data[:2].with_columns(pl.lit(None, kind).alias(n)) for n, kind in data.schema.items()]
    padded = pl.concat([*gaps, data.reverse()])
    assert metric(padded, "y")[".estimate"][0] == pytest.approx(metric(data, "y")[".estimate"][0])
    with pytest.warns(TidycvWarning, match="undefined-metric.*no complete rows") as caught:
        assert metric(data.with_columns(w=None), "y", case_weights="w")[0, 2] is None
    assert len(caught) == 1


@every_form
def test_groups_are_scored_apart(metric, classes):
    data = frame(metric, classes).with_columns(pl.Series("^g$", ["z"] * 20 + ["a"] * 20))
    expected = [("a", *metric(data[20:], "y").row(0)), ("z", *metric(data[:20], "y").row(0))]
    assert metric(data, "y", by="^g$").rows() == expected


@every_form
def test_row_losses_rebuild_the_metric(metric, classes):
    truth, estimate = arrays(metric, classes)
    losses = metric.row_losses(truth, estimate, n_classes=classes, event=1)
    means = "rmse mse mae mape smape huber_loss poisson_log_loss accuracy brier_class mn_log_loss"
    assert (losses is not None) == (metric.name in means.split())
    if losses is not None:
        values = metric.score(truth, estimate, n_classes=classes)
        assert_allclose(metric.from_mean_loss(losses.mean(axis=1)), values)
        assert losses.mean(axis=1).argmin() == metric.loss_of(values).argmin()


@every_form
def test_the_event_matters_exactly_where_it_is_needed(metric, classes):
    truth, estimate = arrays(metric, classes)
    first, second = (metric.score(truth, estimate, n_classes=classes, event=k) for k in (0, 1))
    assert metric.needs_event(classes) != np.allclose(first, second)


@every_form
def test_infinity_is_refused(metric, classes):
    data = frame(metric, classes)
    name = data.columns[-1]
    with pytest.raises(DataError, match=f"'{name}' is infinite"):
        metric(data.with_columns(pl.col(name).cast(pl.Float64) / 0), "y")


@every_metric
def test_pickles_prints_and_documents_itself(metric):
    assert getattr(tc, metric.name) is metric
    for variant in (metric, metric.with_options("other")):
        copy = pickle.loads(pickle.dumps(variant))
        assert copy == variant
        assert hash(copy) == hash(variant)
    assert repr(metric).startswith(f"<metric {metric.name}: {metric.kind}, ")
    assert ">>> tc." in metric.__doc__ or ">>> round(tc." in metric.__doc__
    assert metric.__doc__.splitlines()[0] in pydoc.render_doc(metric)
