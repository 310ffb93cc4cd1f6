"""A tree in words: the table of its nodes, and its printed rules."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
import polars as pl
from attrs import evolve, frozen

from tidycv.display import format_value
from tidycv.engines.data import ModelData
from tidycv.engines.trees.nodes import Nodes

_THRESHOLD_DIGITS = 7
_MOST_RULES = 200


@frozen
class ColumnLabel:
    """How a column is spoken of. `level` is set for a column that marks one level of its term."""

    name: str
    term: str
    level: str | None
    has_missing: bool
    opposite: str | None = None


def column_labels(data: ModelData) -> tuple[ColumnLabel, ...]:
    """A label for each column."""
    labels = []
    for name, term, values in zip(data.names, data.terms, data.x.T, strict=True):
        missing = np.isnan(values)
        marks = name != term and name.startswith(term)
        marks = marks and bool(((values == 0) | (values == 1) | missing).all())
        level = name.removeprefix(term) if marks else None
        labels.append(ColumnLabel(name, term, level, bool(missing.any())))
    # Where a term has two levels, `rural = FALSE` reads better than `rural != TRUE`.
    for at, (one, other) in enumerate(pairwise(labels.copy())):
        is_pair = one.term == other.term and one.level and other.level
        if is_pair and not (data.x[:, at] == data.x[:, at + 1]).any():
            labels[at] = evolve(one, opposite=other.level)
            labels[at + 1] = evolve(other, opposite=one.level)
    return tuple(labels)


def node_table(
    nodes: Nodes, labels: tuple[ColumnLabel, ...], classes: tuple[str, ...]
) -> pl.DataFrame:
    """A row for each node, depth first."""
    conditions: list[str | None] = [None] * len(nodes)
    threshold = nodes.threshold
    for node in nodes.splits:
        cut = _shortest(threshold[node], nodes.below[node], nodes.above[node])
        sides = _conditions(labels[nodes.column[node]], cut, bool(nodes.missing_left[node]))
        conditions[node + 1], conditions[nodes.right[node]] = sides
    table = {
        "node": np.arange(len(nodes)),
        "parent": pl.Series([None, *nodes.parent[1:].tolist()], dtype=pl.Int64),
        "depth": nodes.depth,
        "condition": pl.Series(conditions, dtype=pl.String),
        "leaf": nodes.right < 0,
        "n": nodes.count,
        "share": nodes.count / nodes.count[0],
        "prediction": [classes[k] for k in nodes.value.argmax(axis=1)] if classes else nodes.value,
    }
    shares = {f".pred_{label}": nodes.value[:, k] for k, label in enumerate(classes)}
    return pl.DataFrame(table | shares)


def rules_text(table: pl.DataFrame, classes: tuple[str, ...]) -> str:
    """The table of nodes as indented rules."""
    legend = f" (shares of {', '.join(classes)})" if classes else ""
    lines = [f"condition: rows, prediction{legend}; * marks a leaf"]
    for row in table.head(_MOST_RULES).iter_rows(named=True):
        shares = ", ".join(f"{row[f'.pred_{label}']:.3f}" for label in classes)
        lines.append(
            f"{'  ' * row['depth']}{row['condition'] or 'root'}: {row['n']}, "
            f"{format_value(row['prediction'])}{f' ({shares})' if classes else ''}"
            f"{' *' if row['leaf'] else ''}"
        )
    if table.height > _MOST_RULES:
        lines.append(f"... and {table.height - _MOST_RULES:,} more nodes")
    return "\n".join(lines)


def _shortest(threshold: float, below: float, above: float) -> str | None:
    """Enough digits to part the training rows; None if the split parts off the missing."""
    if math.isinf(above):
        return None
    least = max(_THRESHOLD_DIGITS, min(len(f"{abs(threshold):.0f}"), 17))
    texts = (f"{threshold:.{digits}g}" for digits in range(least, 17))
    return next((text for text in texts if below < float(text) < above), repr(float(threshold)))


def _conditions(label: ColumnLabel, cut: str | None, missing_left: bool) -> tuple[str, str]:
    """The text of a split's left and right branches."""
    name = label.name if label.level is None else label.term
    if cut is None:
        return f"{name} is not missing", f"{name} is missing"
    if label.level is None:
        left, right = f"{name} < {cut}", f"{name} >= {cut}"
    else:
        left = f"{name} = {label.opposite}" if label.opposite else f"{name} != {label.level}"
        right = f"{name} = {label.level}"
    if not label.has_missing:
        return left, right
    return (f"{left} or missing", right) if missing_left else (left, f"{right} or missing")
