"""Learning a design from training rows, and applying it to new ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from attrs import field, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.formula.categories import Category, Crossing
from tidycv.formula.evaluation import Evaluator
from tidycv.formula.filling import fill_matrix
from tidycv.formula.inputs import select_columns
from tidycv.formula.layout import Block, Run, column_names, column_terms, lay_out
from tidycv.formula.syntax import Name, Node, variable_name
from tidycv.formula.transforms import Scaling, Transform
from tidycv.formula.values import Rows, factor_of, is_logical, is_text, missing_rows, numbers
from tidycv.frames import (
    NOVEL,
    Kind,
    Labels,
    Numbers,
    conform,
    float_series,
    read_numbers,
    require_columns,
    require_usable,
    to_floats,
)
from tidycv.lines import Matrix, written_out

if TYPE_CHECKING:
    from tidycv.formula.terms import Terms


@frozen(eq=False)
class Design:
    """A row for each row of a frame. `x` has no intercept column, and is NaN where unknown."""

    held: Matrix
    offset: Floats | None
    complete: Bools
    codes: Mapping[int, Ints]

    @property
    def x(self) -> Floats:
        return written_out(self.held)


@frozen(eq=False)
class Evaluated:
    """New rows that have passed every check, and whose design is yet to be written."""

    blocks: tuple[Run | Block, ...]
    plain: Numbers
    values: Mapping[int, Floats]
    codes: Mapping[int, Ints]
    offset: Floats | None
    complete: Bools

    def design(self, rows: slice = slice(None)) -> Design:
        """The design of some rows."""
        values = {at: value[rows] for at, value in self.values.items()}
        codes = {at: column[rows] for at, column in self.codes.items()}
        complete = self.complete[rows]
        held = fill_matrix(self.blocks, self.plain.take(rows), values, codes, len(complete))
        return Design(held, None if self.offset is None else self.offset[rows], complete, codes)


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
    _blocks: tuple[Run | Block, ...] = field(repr=False)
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

    def evaluate(self, frame: pl.DataFrame, made: Mapping[str, Floats] | None = None) -> Evaluated:
        """Check new rows. One with a novel level or an empty cell is noted, and not complete."""
        reading = self._source.reading
        plain = _plain_columns(self._source, frame, made or {}, "The model")
        evaluator = self._evaluator(frame, made or {})
        values = {at: evaluator.variable(node) for at, node in reading.variables.items()}
        offset = _offset(evaluator, self._source.offsets)
        codes = {at: category.codes(values[at]) for at, category in self._categories.items()}
        numeric = {
            at: to_floats(value) if isinstance(value, pl.Series) else value
            for at, value in values.items()
            if at not in codes
        }
        complete = _complete(frame.height, offset, plain, numeric.values(), self._keep_missing)
        for column in codes.values():
            complete &= column != NOVEL if self._keep_missing else column >= 0
        for crossing in self._crossings:
            crossed = [codes[at] for at in crossing.variables]
            empty = complete & (crossing.cells(crossed) == NOVEL)
            if empty.any():
                crossing.note_empty(crossed, empty)
                complete &= ~empty
        return Evaluated(self._blocks, plain, numeric, codes, offset, complete)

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

    def _evaluator(self, frame: pl.DataFrame, made: Mapping[str, Floats]) -> Evaluator:
        levels, held = self.levels, [name for name in self._kinds if name not in made]
        columns = {name: float_series(name, made[name]) for name in self._kinds if name in made}
        columns |= select_columns(frame, held, "The model")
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
    made: Mapping[str, Floats],
    usable: Bools | None,
    one_hot: bool,
    keep_missing: bool,
    open_levels: Mapping[str, Sequence[str]],
    labels: Labels,
) -> tuple[Encoder, Design]:
    """The work of `Terms.learn`."""
    reading, plain = terms.reading, _plain_columns(terms, frame, made, "The formula")
    columns = select_columns(frame, reading.columns, "The formula")
    kinds = {name: require_usable(series) for name, series in columns.items()}
    evaluator = Evaluator(columns, {})
    values = {at: evaluator.variable(node) for at, node in reading.variables.items()}
    offset = _offset(evaluator, terms.offsets)
    complete = _complete(frame.height, offset, plain, values.values(), keep_missing)
    if usable is not None:
        complete &= usable

    categories, codes = {}, {}
    for at, value in values.items():
        if isinstance(value, pl.Series) and (is_text(value) or is_logical(value)):
            name = variable_name(node := terms.variables[at])
            factor = factor_of(value, labels.get(node.name) if isinstance(node, Name) else None)
            categories[at], codes[at] = Category.learn(
                name, factor, complete, open_levels.get(name, ())
            )
    levels = {at: category.levels for at, category in categories.items()}
    blocks = lay_out(
        reading.parts, terms.members, terms.labels, values, levels, terms.intercept, one_hot
    )
    computed = (terms.members[part] for part in reading.parts if isinstance(part, int))
    crossed = (tuple(at for at in term if at in codes) for term in computed)
    crossings = tuple(
        Crossing.learn(
            ats, tuple(categories[at] for at in ats), [codes[at] for at in ats], complete
        )
        for ats in dict.fromkeys(crossed)
        if len(ats) > 1
    )
    texts = {at: node.text for at, node in reading.variables.items()}
    encoder = Encoder(
        tuple(chain.from_iterable(column_names(block, texts, levels) for block in blocks)),
        tuple(chain.from_iterable(map(column_terms, blocks))),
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
        fill_matrix(blocks, plain, values, codes, frame.height), offset, complete, codes
    )


def _offset(evaluator: Evaluator, nodes: Sequence[Node]) -> Floats | None:
    return np.sum([numbers(evaluator.variable(node)) for node in nodes], axis=0) if nodes else None


def _plain_columns(
    terms: Terms, frame: pl.DataFrame, made: Mapping[str, Floats], needed_by: str
) -> Numbers:
    try:
        return read_numbers(frame, terms.reading.plain, made)
    except pl.exceptions.ColumnNotFoundError:
        require_columns([*frame.columns, *made], terms.predictor_columns, needed_by)
        raise


def _complete(
    height: int, offset: Floats | None, plain: Numbers, others: Iterable[Rows], keep_missing: bool
) -> Bools:
    """The rows that have an offset and, unless gaps are kept, all of these values."""
    missing = np.zeros(height, dtype=bool) if offset is None else np.isnan(offset)
    if not keep_missing:
        for rows in (*map(missing_rows, others), *([] if plain.gaps is None else [plain.gaps])):
            missing |= rows
    return ~missing
