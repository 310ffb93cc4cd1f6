"""Data for the tests of the tree, neighbour, null and scikit-learn engines."""

import numpy as np

from tidycv.engines.data import ModelData

CLASSES = {"value": (), "two": ("no", "yes"), "three": ("low", "mid", "top")}
OUTCOMES = list(CLASSES)


def model_data(x, y=(), names=None, terms=None, **fields):
    x = np.asarray(x, dtype=float)
    x = x[:, None] if x.ndim == 1 else x
    names = names or tuple(f"x{column}" for column in range(x.shape[1]))
    return ModelData(x=x, y=np.asarray(y, dtype=float), names=names, terms=terms or names, **fields)


def stored_data(table, outcome, **fields):
    """The columns a to d of a table that R wrote."""
    classes = CLASSES[outcome]
    y = [classes.index(label) for label in table[outcome]] if classes else table[outcome]
    x = np.column_stack([table[name] for name in "abcd"])
    return model_data(x, y, tuple("abcd"), classes=classes, **fields)


def random_data(seed, outcome, rows=120, missing=False, weight_kind=None):
    """Coarse columns, one of them a copy, so that ties are everywhere."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.integers(0, top, rows) for top in (12, 2, 5)]).astype(float)
    x = np.column_stack([x, x[:, 2], rng.normal(size=rows).round(1)])
    y = x[:, 0] / 4 + x[:, 1] * x[:, 4] + rng.normal(size=rows)
    classes = CLASSES[outcome]
    if classes:
        y = np.argsort(np.argsort(y)) * len(classes) // rows
    if missing:
        x[rng.random(x.shape) < 0.1] = np.nan
    weights = {
        None: None,
        "frequency": rng.integers(1, 4, rows).astype(float),
        "sampling": rng.uniform(0.2, 3, rows),
    }[weight_kind]
    return model_data(x, y, classes=classes, weights=weights, weight_kind=weight_kind)


def written_out(data):
    """Each row repeated by its weight."""
    rows = np.repeat(np.arange(len(data)), data.weights.astype(int))
    return model_data(data.x[rows], data.y[rows], classes=data.classes)


def assert_shortcut_is_exact(engine, train, new, candidates, seed=3):
    answers = engine.predict_many(train, new, candidates, seed)
    for args, answer in zip(candidates, answers, strict=True):
        np.testing.assert_array_equal(
            answer, engine.fit(train, args, seed).predict(new), strict=True
        )


def native_predictions(model, data):
    native = model.native
    return native.predict_proba(data.x) if data.classes else native.predict(data.x)
