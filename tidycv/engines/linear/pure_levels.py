"""Shortcut for the commonest separation: levels whose rows all have the outcome at one bound."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.absorbing import regression_on
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.newton import Counts
from tidycv.engines.linear.outcome import Outcome
from tidycv.engines.linear.pure_steps import Runaways, follow_r
from tidycv.engines.linear.separation import separation_message
from tidycv.engines.linear.settling import CACHED_CELLS, in_groups
from tidycv.folds import Folds
from tidycv.lines import Lines
from tidycv.notes import Note, report
from tidycv.pieces import grouped


class PureLevels(NamedTuple):
    """The columns that are zero outside such levels, and the rows of all such levels.

    `references` has the columns of each factor whose reference level is one, a mixed level's first.
    """

    columns: Ints
    rows: Bools
    references: list[Ints]


def find_pure_levels(data: ModelData, counts: Counts, weights: Floats) -> PureLevels | None:
    """None if there are none, or if some other column has a part in the separation."""
    basis, y, used = counts.basis, counts.y, weights > 0
    if not basis.intercept:
        return None
    if not isinstance(counts.x, Lines):
        sample = counts.x[:: len(y) // 16 + 1] == basis.centre
        if not (2 * sample.sum(axis=0) > len(sample)).any():
            return None
    # No column's values cancel against these.
    uneven = np.sqrt(np.arange(2.0, len(y) + 2)) * used
    off_bounds = np.array([counts.score(uneven * (y != at)) for at in range(1 + counts.is_logit)])
    pure = (off_bounds[:, 1:] == 0).any(axis=0)
    references, claims = _pure_references(data, off_bounds, basis.centre, pure)
    if not len(columns := np.flatnonzero(pure)) and not references:
        return None
    values = (data.select(columns).x - basis.centre[columns]) * used[:, None]
    claims = claims * used + values.any(axis=1)
    # Where two terms explain the same rows, only a search can tell whether both are needed.
    if claims.max() > 1:
        return None
    rows = claims > 0
    values = values[rows]
    sizes = np.abs(values.sum(axis=0)) / np.maximum(np.count_nonzero(values, axis=0), 1)
    marks = np.allclose(np.abs(values), (values != 0) * sizes, rtol=1e-9, atol=0) and sizes.all()
    alone = marks and ((counts.score(uneven * ~rows)[1:] == 0) == pure).all()
    return PureLevels(columns, rows, references) if alone else None


def _pure_references(
    data: ModelData, off_bounds: Floats, centre: Floats, pure: Bools
) -> tuple[list[Ints], Floats]:
    """The factors whose indicators cover every row off a bound, and how many leave out each row."""
    found, claims = [], np.zeros(len(data))
    totals = off_bounds[:, 0]
    raw = off_bounds[:, 1:] + totals[:, None] * centre
    for term in grouped(range(len(pure)), data.terms.__getitem__):
        if len(term) > 1 and (np.abs(totals - raw[:, term].sum(axis=1)) < 1).any():
            x = data.select(np.array(term)).x
            left = 1 - x.sum(axis=1)
            if (x == (x == 1)).all() and left.min() == 0 < left.max() and not pure[term].all():
                found.append(np.roll(term, -pure[term].argmin()))
                claims += left
    return found, claims


@frozen(eq=False)
class PureFits:
    """Fits to some or all of `data`. `counts` has it with a column for each pure level."""

    data: ModelData
    family: Family
    outcome: Outcome
    pure: PureLevels
    counts: Counts
    levels: Runaways

    @classmethod
    def of(
        cls, data: ModelData, family: Family, counts: Counts, pure: PureLevels
    ) -> PureFits | None:
        """None where the levels of two factors cross."""
        if pure.references:
            counts, _ = Counts.of(_with_other_references(data, pure.references), family)
        recoded = np.array([columns[0] for columns in pure.references], dtype=np.intp)
        columns = np.append(pure.columns, recoded)
        directions = (1 + columns[:, None] == np.arange(counts.basis.size)).astype(np.float64)
        directions[len(pure.columns) :, 0] = counts.basis.centre[recoded]
        levels = Runaways.of(counts, np.flatnonzero(pure.rows), directions)
        return None if levels is None else cls(data, family, Outcome.of(data), pure, counts, levels)

    def predict(self, new: ModelData) -> Floats | None:
        """The means of `new` from all the rows, with the note that `fit` would make."""
        (coefficients,), (holds,) = self._follow(copies := np.ones((1, len(self.data))))
        if not holds:
            return None
        report([self._note(copies[0])])
        new = _with_other_references(new, self.pure.references) if self.pure.references else new
        return self.family.link.mean(self.counts.basis.combine(new.x, coefficients, new.offset))

    def cross_predict(self, folds: Folds) -> tuple[Floats, dict[int, Note]]:
        """The held-out linear predictors, less any offset, and the note of each fold that holds."""
        counts, notes = self.counts, dict[int, Note]()
        coefficients = np.zeros((len(folds), counts.basis.size))
        for members, copies in in_groups(folds, np.arange(len(folds)), CACHED_CELLS):
            coefficients[members], holds = self._follow(copies)
            notes |= {int(members[at]): self._note(copies[at]) for at in np.flatnonzero(holds)}
        eta = np.zeros((1, len(folds.held_out)))
        rows = regression_on(counts.basis, counts.x, None, counts.y, absorb=False)
        rows.predict_held_out(folds, slice(0, len(folds)), coefficients[:, :, None], eta)
        return eta, notes

    def _follow(self, copies: Floats) -> tuple[Floats, Bools]:
        return follow_r(self.counts, self.outcome, self.family, self.levels, copies)

    def _note(self, copies: Floats) -> Note:
        blamed = np.unique(np.concatenate([self.pure.columns, *self.pure.references]))
        fitted = copies if self.data.weights is None else copies[self.data.weights > 0]
        rows = int(copies[self.levels.rows].sum()), int(fitted.sum())
        return Note("separation", separation_message(self.data, blamed, *rows))


def _with_other_references(data: ModelData, references: list[Ints]) -> ModelData:
    """The same model, in which each reference level has a column, so that only one runs away."""
    x = data.x.copy(order="F")
    for columns in references:
        x[:, columns[0]] = 1 - x[:, columns].sum(axis=1)
    return evolve(data, x=x)
