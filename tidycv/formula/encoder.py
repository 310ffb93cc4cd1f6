"""Learning a design from training rows, and applying it to new ones."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from attrs import field, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.formula.categories import Category, Crossing
from tidycv.formula.evaluation import Evaluator
from tidycv.formula.inputs import select_columns
from tidycv.formula.layout import Block, column_names, fill_matrix, lay_out
from tidycv.formula.syntax import Node, variable_name
from tidycv.formula.transforms import Scaling, Transform
from tidycv.formula.values import Rows, factor_of, is_logical, is_text, missing_rows, numbers
from tidycv.frames import NOVEL, Kind, conform, require_usable, whole_floats

if TYPE_CHECKING:
    from tidycv.formula.terms import Terms


@frozen(eq=False)
class Design:
    """A row for each row of a frame. `x` has no intercept column, and is NaN where unknown."""

    x: Floats
    offset: Floats | None
    complete: Bools
    codes: Mapping[int, Ints]


@frozen(eq=False)
class Encoder:
    """All that a formula learned. `names` and `terms` have an entry for each column of `x`."""

    names: tuple[str, ...]
    terms: tuple[str, ...]
    _source: Terms = field(repr=False)
    _kinds: Mapping[str, Kind] = field(repr=False)
    _learned: Mapping[str, Transform] = field(repr=False)
    _categories: Mapping[int, Category] = field(repr=False)
    _crossings: tuple[Crossing, ...] = field(repr=False)
    _blocks: tuple[Block, ...] = field(repr=False)
    _scaling: Scaling | None = field(repr=False)
    _keep_missing: bool = field(repr=False)

    @property
    def intercept(self) -> bool:
        """Whether the model has an intercept."""
        return self._source.intercept

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """The training levels of each categorical variable, the reference first."""
        return {category.name: category.levels for category in self._categories.values()}

    def encode(self, frame: pl.DataFrame) -> Design:
        """The design for new rows. One with a novel level or an empty cell is not complete."""
        evaluator = self._evaluator(frame)
        values = [evaluator.variable(node) for node in self._source.variables]
        offset = _offset(evaluator, self._source.offsets)
        codes = {at: category.codes(values[at]) for at, category in self._categories.items()}
        numeric = () if self._keep_missing else set(range(len(values))) - codes.keys()
        complete = _read(values, frame.height, offset, numeric)
        for column in codes.values():
            complete &= column != NOVEL if self._keep_missing else column >= 0
        for crossing in self._crossings:
            crossed = [codes[at] for at in crossing.variables]
            empty = complete & (crossing.cells(crossed) == NOVEL)
            if empty.any():
                crossing.note_empty(crossed, empty)
                complete &= ~empty
        return Design(
            fill_matrix(self._blocks, values, codes, frame.height), offset, complete, codes
        )

    def cells(self, design: Design) -> list[Ints]:
        """Codes for each categorical variable and each interaction of them; negative if none."""
        codes = design.codes
        crossed = [each.cells([codes[at] for at in each.variables]) for each in self._crossings]
        return [*codes.values(), *crossed]

    def scale_outcome(self, y: Floats) -> Floats:
        """The truth on the scale that the model is fitted on."""
        return y if self._scaling is None else self._scaling.apply(y)

    def restore_outcome(self, pred: Floats) -> Floats:
        """Predictions back on the scale of the truth."""
        return pred if self._scaling is None else self._scaling.undo(pred)

    def _evaluator(self, frame: pl.DataFrame) -> Evaluator:
        columns, levels = select_columns(frame, self._kinds, "The model"), self.levels
        return Evaluator(
            {
                name: conform(series, self._kinds[name], levels.get(name))
                for name, series in columns.items()
            },
            dict(self._learned),
        )


def learn_encoder(
    terms: Terms,
    frame: pl.DataFrame,
    usable: Bools | None,
    one_hot: bool,
    keep_missing: bool,
    open_levels: Mapping[str, Sequence[str]],
) -> tuple[Encoder, Design]:
    """The work of `Terms.learn`."""
    columns = select_columns(frame, terms.predictor_columns, "The formula")
    kinds = {name: require_usable(series) for name, series in columns.items()}
    evaluator = Evaluator(columns, {})
    values = [evaluator.variable(node) for node in terms.variables]
    offset = _offset(evaluator, terms.offsets)
    complete = _read(values, frame.height, offset, () if keep_missing else range(len(values)))
    if usable is not None:
        complete &= usable

    categories, codes = {}, {}
    for at, value in enumerate(values):
        if isinstance(value, pl.Series) and (is_text(value) or is_logical(value)):
            name = variable_name(terms.variables[at])
            categories[at], codes[at] = Category.learn(
                name, factor_of(value), complete, open_levels.get(name, ())
            )
    levels = {at: category.levels for at, category in categories.items()}
    blocks = lay_out(terms.members, terms.labels, values, levels, terms.intercept, one_hot)
    crossed = (tuple(at for at in term if at in codes) for term in terms.members if len(term) > 1)
    crossings = tuple(
        Crossing.learn(
            ats, tuple(categories[at] for at in ats), [codes[at] for at in ats], complete
        )
        for ats in dict.fromkeys(crossed)
        if len(ats) > 1
    )
    texts = [node.text for node in terms.variables]
    encoder = Encoder(
        tuple(name for block in blocks for name in column_names(block, texts, levels)),
        tuple(block.label for block in blocks for _ in range(block.width)),
        terms,
        kinds,
        evaluator.learned,
        categories,
        crossings,
        blocks,
        terms.outcome.learn_scaling(frame) if terms.outcome else None,
        keep_missing,
    )
    return encoder, Design(
        fill_matrix(blocks, values, codes, frame.height), offset, complete, codes
    )


def _offset(evaluator: Evaluator, nodes: Sequence[Node]) -> Floats | None:
    return np.sum([numbers(evaluator.variable(node)) for node in nodes], axis=0) if nodes else None


def _read(values: list[Rows], height: int, offset: Floats | None, counted: Container[int]) -> Bools:
    """The rows that have an offset and the `counted` values. Plain numbers become arrays."""
    missing = np.zeros(height, dtype=bool) if offset is None else np.isnan(offset)
    for at, value in enumerate(values):
        if isinstance(value, pl.Series) and (plain := whole_floats(value)) is not None:
            values[at] = plain
        elif at in counted:
            missing |= missing_rows(value)
    return ~missing
