"""One division of a frame, held as row positions."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from attrs import fields, frozen

from tidycv.arrays import Ints
from tidycv.display import Part, Printable
from tidycv.frames import take_rows


@frozen(eq=False, repr=False, kw_only=True)
class Sampled(Printable):
    """What splits and sets of splits share: the frame, and how its rows were drawn."""

    data: pl.DataFrame
    seed: int | None = None
    seed_text: str | None = None
    run_seed: int = 0
    group: str | None = None
    strata: str | None = None
    breaks: int = 4
    ordered: bool = False

    def _shared(self, **changes: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Sampled)} | changes

    def _qualified(self, name: str) -> str:
        grouped = "" if self.group is None else f", grouped by {self.group}"
        stratified = "" if self.strata is None else f", stratified by {self.strata}"
        return name + grouped + stratified

    def _seed_lines(self) -> list[str]:
        return [] if self.seed_text is None else [f"Seed: {self.seed_text}"]

    def _sizes(self, name: str, parts: dict[str, Ints]) -> list[Part]:
        counts = "/".join(map(str, [*map(len, parts.values()), self.data.height]))
        return [self._qualified(name), f"{'/'.join(parts)}/Total: {counts}", *self._seed_lines()]


@frozen(eq=False, repr=False, kw_only=True)
class Split(Sampled):
    """Rows to fit on and rows to assess on.

    Attributes
    ----------
    data
        The whole frame. A split never copies it.
    analysis_rows, assessment_rows
        0-based positions in `data`.
    seed
        The seed that drew the rows, or None if chance played no part.
    """

    analysis_rows: Ints
    assessment_rows: Ints
    label: str | None = None

    def analysis(self) -> pl.DataFrame:
        """The rows to fit on."""
        return take_rows(self.data, self.analysis_rows)

    def assessment(self) -> pl.DataFrame:
        """The rows held out."""
        return take_rows(self.data, self.assessment_rows)

    def training(self) -> pl.DataFrame:
        """The training set: the same rows as `analysis`."""
        return self.analysis()

    def testing(self) -> pl.DataFrame:
        """The testing set: the same rows as `assessment`."""
        return self.assessment()

    def _parts(self) -> Sequence[Part]:
        names = ("Training", "Testing") if self.label is None else ("Analysis", "Assess")
        name = self.label or ("Split in time order" if self.ordered else "Split")
        return self._sizes(name, {names[0]: self.analysis_rows, names[1]: self.assessment_rows})


@frozen(eq=False, repr=False, kw_only=True)
class ValidationSplit(Sampled):
    """Rows to fit on, rows to choose a model on, and rows for the final test.

    Attributes
    ----------
    training_rows, validation_rows, testing_rows
        0-based positions in `data`.
    """

    training_rows: Ints
    validation_rows: Ints
    testing_rows: Ints

    def training(self) -> pl.DataFrame:
        """The training set."""
        return take_rows(self.data, self.training_rows)

    def validation(self) -> pl.DataFrame:
        """The validation set."""
        return take_rows(self.data, self.validation_rows)

    def testing(self) -> pl.DataFrame:
        """The testing set."""
        return take_rows(self.data, self.testing_rows)

    def _parts(self) -> Sequence[Part]:
        parts = {
            "Training": self.training_rows,
            "Validation": self.validation_rows,
            "Testing": self.testing_rows,
        }
        return self._sizes("Three-way split" + " in time order" * self.ordered, parts)
