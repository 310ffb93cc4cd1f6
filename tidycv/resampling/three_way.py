"""Training, validation and testing sets, and single splits as resamples."""

from collections.abc import Sequence

import numpy as np

from tidycv.arguments import check_level, check_type
from tidycv.arrays import Ints
from tidycv.errors import UsageError
from tidycv.folds import Folds
from tidycv.frames import FrameLike, take_rows
from tidycv.notes import collecting
from tidycv.resampling.holdout import check_parts, draw_shares
from tidycv.resampling.population import Population, complement
from tidycv.resampling.randomness import start_drawing
from tidycv.resampling.resamples import Resamples
from tidycv.resampling.split import Split, ValidationSplit
from tidycv.seeds import Seed


def initial_validation_split(
    data: FrameLike,
    prop: Sequence[float] = (0.6, 0.2),
    *,
    strata: str | None = None,
    breaks: int = 4,
    group: str | None = None,
    seed: Seed = None,
) -> ValidationSplit:
    """Split the rows at random into training, validation and testing sets.

    Parameters
    ----------
    data, strata, breaks, group, seed
        As for `initial_split`.
    prop
        The shares for training and for validation. The rest is for testing.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.initial_validation_split(pl.DataFrame({"x": range(100)}), seed=1)
    Three-way split
    Training/Validation/Testing/Total: 60/20/20/100
    Seed: 1
    """
    first, second = check_two_shares(prop)
    rows = Population.of(data, strata, group, breaks)
    draws, record = start_drawing(seed)
    (training,) = draw_shares(rows, first, 1, draws)
    others = complement(rows.n, training)
    # Two rows, or two groups, must be left for the other sets.
    spare = others if rows.groups is None else rows.groups[others]
    check_parts(rows, prop, [training], rows.n if (spare != spare[:1]).any() else 0)
    rows.note_rare_strata(3, "They cannot be in all three sets. Merge rare classes.")
    # The first draw has said all that there is to say about the strata.
    with collecting():
        rest = Population.of(take_rows(rows.data, rows.place(others)), strata, group, breaks)
        (drawn,) = draw_shares(rest, second / (1 - first), 1, draws)
    check_parts(rows, prop, [drawn], len(others))
    parts = [np.sort(training), others[np.sort(drawn)], np.delete(others, drawn)]
    training, validation, testing = rows.place_parts(parts, [first, second])
    return ValidationSplit(
        **rows.fields(),
        **record,
        training_rows=training,
        validation_rows=validation,
        testing_rows=testing,
    )


def group_initial_validation_split(
    data: FrameLike,
    group: str,
    prop: Sequence[float] = (0.6, 0.2),
    *,
    strata: str | None = None,
    seed: Seed = None,
) -> ValidationSplit:
    """Split whole groups into training, validation and testing sets.

    Parameters
    ----------
    data, prop, strata, seed
        As for `initial_validation_split`.
    group
        The column whose rows must stay together.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> visits = pl.DataFrame({"patient": list("aabbccddee")})
    >>> tc.group_initial_validation_split(visits, "patient", seed=1).validation().height
    2
    """
    check_type("group", group, str, "the name of one column")
    return initial_validation_split(data, prop, strata=strata, group=group, seed=seed)


def validation_set(split: ValidationSplit) -> Resamples:
    """One resample that fits on the training set and assesses on the validation set.

    Its data is those two sets, in that order, so the testing set is out of reach.

    Parameters
    ----------
    split
        From `initial_validation_split` or `initial_validation_time_split`.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> split = tc.initial_validation_split(pl.DataFrame({"x": range(100)}), seed=1)
    >>> tc.validation_set(split).data.height
    80
    """
    check_type("split", split, ValidationSplit, "a split from initial_validation_split()")
    data = take_rows(split.data, np.concatenate([split.training_rows, split.validation_rows]))
    return Resamples(
        **split._shared(data=data),
        folds=Folds.from_rows(data.height, [np.arange(len(split.training_rows), data.height)]),
        design="validation",
        scheme="Validation set",
        names=("validation",),
    )


def single_resample(split: Split | ValidationSplit) -> Resamples:
    """A split's training and testing sets as a set of one resample."""
    training: Ints
    if isinstance(split, ValidationSplit):
        training, testing = split.training_rows, split.testing_rows
    else:
        check_type("split", split, Split, "a split, such as initial_split() makes")
        training, testing = split.analysis_rows, split.assessment_rows
    n_rows = split.data.height
    implied = np.array_equal(training, complement(n_rows, testing))
    return Resamples(
        **split._shared(),
        folds=Folds.from_rows(n_rows, [testing], None if implied else [training]),
        design="validation",
        scheme="Training and testing split",
        names=("train/test split",),
    )


def check_two_shares(prop: Sequence[float]) -> tuple[float, float]:
    """The shares for training and validation, which must leave some for testing."""
    if isinstance(prop, list | tuple | np.ndarray) and np.shape(prop) == (2,):
        first, second = (check_level("prop", share) for share in prop)
        if first + second < 1:
            return first, second
    raise UsageError(
        "`prop` must be two shares, for training and validation, that sum to less than 1, "
        f"such as (0.6, 0.2), not {prop!r}."
    )
