"""Splits and resamples from row positions that the user already has."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tidycv.arguments import check_count
from tidycv.arrays import Ints
from tidycv.errors import UsageError, counted, listing
from tidycv.folds import Folds
from tidycv.frames import FrameLike, as_frame
from tidycv.resampling.population import complement
from tidycv.resampling.resamples import Design, Resamples
from tidycv.resampling.split import Split


def manual_split(
    data: FrameLike, training: Iterable[int] | None = None, testing: Iterable[int] | None = None
) -> Split:
    """A split from row positions.

    Parameters
    ----------
    data
        A polars, pandas or Arrow table.
    training, testing
        0-based positions, or a Boolean for each row. Leave one out to mean all the other rows.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.manual_split(pl.DataFrame({"x": range(5)}), training=[0, 1, 4]).assessment_rows.tolist()
    [2, 3]
    """
    frame = as_frame(data)
    kept, held_out = _both_sides(frame.height, training, testing, "`training`", "`testing`")
    if kept is None:
        kept = complement(frame.height, held_out)
    return Split(data=frame, analysis_rows=kept, assessment_rows=held_out)


def manual_rset(
    data: FrameLike,
    assessment: Iterable[Iterable[int]] | None = None,
    analysis: Iterable[Iterable[int]] | None = None,
    *,
    repeats: int | None = None,
    ids: Sequence[str] | None = None,
) -> Resamples:
    """Resamples from row positions, such as folds that caret or scikit-learn made.

    Folds that hold out every row once, or do so several times running, count as v-fold
    cross-validation with that many repeats.

    Parameters
    ----------
    data
        A polars, pandas or Arrow table.
    assessment, analysis
        A list of 0-based positions for each fold, or a dict of such lists by id. Leave one out
        to mean all the other rows.
    repeats
        How many equal runs the folds come in. By default it is worked out.
    ids
        A label for each fold.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"x": range(4)})
    >>> tc.manual_rset(data, assessment=[[0, 1], [2, 3], [0, 2], [1, 3]]).title
    '2-fold cross-validation repeated 2 times'
    """
    frame = as_frame(data)
    if isinstance(assessment, Mapping) and isinstance(analysis, Mapping):
        if assessment.keys() != analysis.keys():
            raise UsageError("`analysis` and `assessment` must have the same keys, one for a fold.")
        analysis = [analysis[key] for key in assessment]
    named = next((side for side in (assessment, analysis) if isinstance(side, Mapping)), None)
    folds = _folds(frame.height, _listed("analysis", analysis), _listed("assessment", assessment))
    passes = _partitions(folds)
    repeats = (passes or 1) if repeats is None else check_count("repeats", repeats)
    if len(folds) % repeats or passes not in (None, repeats):
        found = f"hold out each row {counted(passes, 'time')}" if passes else "do not divide by it"
        raise UsageError(
            f"`repeats` is {repeats}, but the {counted(len(folds), 'fold')} {found}. "
            "Correct it, or leave it out."
        )
    design: Design = "manual" if passes is None else "vfold"
    if passes == 1 and len(folds) == frame.height:
        design = "loo"
    return Resamples(
        data=frame,
        folds=folds,
        design=design,
        scheme=f"{len(folds) // passes}-fold cross-validation" if passes else "Manual resampling",
        prefix="Fold" if passes else "Resample",
        names=_names(named if ids is None else ids, len(folds), repeats),
        repeats=repeats,
    )


def _listed(argument: str, sets: Any) -> list[Any] | None:
    if sets is None:
        return None
    sets = sets.values() if isinstance(sets, Mapping) else sets
    listed = list(sets) if isinstance(sets, Iterable) else []
    if not listed or not all(isinstance(rows, Iterable) for rows in listed):
        raise UsageError(
            f"`{argument}` must hold a list of row positions for each fold, as in "
            f"{argument}=[[0, 1], [2, 3]]."
        )
    return listed


def _folds(n: int, analysis: list[Any] | None, assessment: list[Any] | None) -> Folds:
    if analysis and assessment and len(analysis) != len(assessment):
        raise UsageError(
            f"`analysis` has {counted(len(analysis), 'fold')} and `assessment` has "
            f"{len(assessment):,}. Give one list of rows for each fold in both."
        )
    if not analysis and not assessment:
        raise UsageError("Give the rows of each fold as `assessment`, `analysis` or both.")
    sides = [
        _both_sides(
            n,
            analysis[fold] if analysis else None,
            assessment[fold] if assessment else None,
            f"`analysis[{fold}]`",
            f"`assessment[{fold}]`",
        )
        for fold in range(len(analysis or assessment or ()))
    ]
    kept = [rows for rows, _ in sides if rows is not None]
    implied = all(rows is None or np.array_equal(rows, complement(n, out)) for rows, out in sides)
    return Folds.from_rows(n, [out for _, out in sides], None if implied else kept)


def _both_sides(
    n: int, fit: Any, assess: Any, fit_name: str, assess_name: str
) -> tuple[Ints | None, Ints]:
    """The analysis rows if they were given, and the assessment rows."""
    if fit is None and assess is None:
        raise UsageError(f"Give row positions as {fit_name}, {assess_name} or both.")
    kept = None if fit is None else _positions(fit_name, fit, n)
    if kept is not None and assess is None:
        held_out = complement(n, kept)
    else:
        held_out = _positions(assess_name, assess, n)
        rows, counts = np.unique(held_out, return_counts=True)
        if len(rows) < len(held_out):
            raise UsageError(
                f"{assess_name} lists the rows {listing(rows[counts > 1].tolist())} more than "
                "once, so they would be scored twice. List each once."
            )
    if kept is not None and len(both := np.intersect1d(kept, held_out)):
        raise UsageError(
            f"The rows {listing(both.tolist())} are in both {fit_name} and {assess_name}, so a "
            "model would be assessed on rows that it was fitted on. Keep each on one side."
        )
    if len(held_out) in (0, n):
        raise UsageError(
            f"{assess_name if kept is None else fit_name} has every row, which leaves none for "
            "the other side. Leave some out."
        )
    return kept, held_out


def _positions(name: str, given: Any, n: int) -> Ints:
    listed = given if hasattr(given, "__array__") or not isinstance(given, Iterable) else [*given]
    try:
        rows = np.asarray(listed)
    except ValueError:
        rows = np.empty((0, 0))
    if rows.dtype == bool and rows.shape == (n,):
        rows = np.flatnonzero(rows)
    whole = rows.dtype.kind in "iu" or (rows.dtype.kind == "f" and (rows == rows.round()).all())
    if rows.ndim != 1 or not whole:
        raise UsageError(
            f"{name} must be a list of whole row positions, or a Boolean for each of the {n:,} "
            "rows, with none missing."
        )
    if not len(rows):
        raise UsageError(f"{name} has no rows. Give at least one.")
    outside = rows[(rows < 0) | (rows >= n)]
    if len(outside):
        raise UsageError(
            f"{name} has the positions {listing(outside.tolist())}, but the data's rows are 0 to "
            f"{n - 1}. Positions start at 0: subtract 1 from those that come from R."
        )
    return rows.astype(np.int64)


def _partitions(folds: Folds) -> int | None:
    """How many times running the folds hold out every row once and fit on the rest, if they do."""
    n = folds.n_rows
    passes, extra = divmod(len(folds.held_out), n)
    if extra or len(folds) % passes:
        return None
    if not np.array_equal(folds.offsets[:: len(folds) // passes], np.arange(passes + 1) * n):
        return None
    if not (np.sort(folds.held_out.reshape(passes, n)) == np.arange(n)).all():
        return None
    rest = folds.kept is None or all(
        np.array_equal(np.sort(rows), complement(n, folds.assessment(fold)))
        for fold, rows in enumerate(folds.kept)
    )
    return passes if rest else None


def _names(ids: Any, count: int, repeats: int) -> tuple[str, ...] | None:
    if ids is None:
        return None
    names = tuple(map(str, ids)) if isinstance(ids, Iterable) and not isinstance(ids, str) else ()
    distinct = {(fold * repeats // count, name) for fold, name in enumerate(names)}
    if len(names) != count or len(distinct) != count:
        raise UsageError(
            f"`ids` must be a different label for each of the {counted(count, 'fold')}, "
            f"not {listing(names) or repr(ids)}."
        )
    return names
