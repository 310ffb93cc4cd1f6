"""A formula expanded against a frame's columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Literal

import polars as pl
from attrs import field, frozen

from tidycv.arrays import Bools, Floats
from tidycv.errors import FormulaError, listing
from tidycv.formula.encoder import Design, Encoder, learn_encoder
from tidycv.formula.inputs import Reading
from tidycv.formula.layout import Term
from tidycv.formula.outcome import Outcome
from tidycv.formula.signatures import learns_anywhere
from tidycv.formula.syntax import Call, Name, Node, name_node, variable_name
from tidycv.frames import Kind, Labels

Sharing = Literal["fixed", "span", "learned"]


@frozen(eq=False, slots=False)
class Terms:
    """The terms of a formula, in R's order. Nothing here has been learned from any rows.

    `members` gives each term as positions in `variables`. `predictor_columns` are the columns
    that the right side reads, and `label_columns` those of them that are categories as they stand.
    `outcome_labels` are the text columns that a computed outcome, such as `I(a == "b")`, reads.
    """

    labels: tuple[str, ...]
    intercept: bool
    predictor_columns: tuple[str, ...] = field(repr=False)
    label_columns: tuple[str, ...] = field(repr=False)
    numeric_columns: frozenset[str] = field(repr=False)
    variables: tuple[Node, ...] = field(repr=False)
    members: tuple[Term, ...] = field(repr=False)
    offsets: tuple[Node, ...] = field(default=(), repr=False)
    outcome: Outcome | None = field(default=None, repr=False)
    outcome_labels: tuple[str, ...] = field(default=(), repr=False)

    @staticmethod
    @lru_cache(maxsize=16)
    def from_columns(names: tuple[str, ...], kinds: tuple[Kind, ...]) -> Terms:
        """The sum of these columns, with an intercept and no outcome."""
        pairs = list(zip(names, kinds, strict=True))
        nodes = [Name(n, n) if kind == "numeric" else name_node(n) for n, kind in pairs]
        return Terms(
            labels=tuple(node.text for node in nodes),
            intercept=True,
            predictor_columns=names,
            label_columns=tuple(name for name, kind in pairs if kind == "categorical"),
            numeric_columns=frozenset(name for name, kind in pairs if kind == "numeric"),
            variables=tuple(nodes),
            members=tuple((at,) for at in range(len(nodes))),
        )

    @cached_property
    def reading(self) -> Reading:
        """How the terms' values are read from a frame."""
        return Reading.of(self)

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        """The columns that the left side reads."""
        return self.outcome.columns if self.outcome else ()

    @property
    def has_offset(self) -> bool:
        """Whether the formula has an `offset()`."""
        return bool(self.offsets)

    @property
    def has_trials(self) -> bool:
        """Whether the outcome is `cbind(successes, failures)`."""
        return self.outcome is not None and self.outcome.has_trials

    @cached_property
    def sharing(self) -> Sharing:
        """How the design depends on the training rows, given that all levels occur in them.

        `"fixed"`: not at all. `"span"`: the columns do, but not the space that they span with the
        intercept. `"learned"`: in any other way.
        """
        if (self.outcome and self.outcome.scaled) or any(map(learns_anywhere, self.offsets)):
            return "learned"
        learned = {at for at, node in enumerate(self.variables) if learns_anywhere(node)}
        if not learned:
            return "fixed"
        if not self.intercept or not all(_only_shifts(self.variables[at]) for at in learned):
            return "learned"
        present = {(), *self.members}
        for term in self.members:
            shifted = learned.intersection(term)
            # In a higher interaction, any absent margin can change how a category is coded.
            for dropped in term if shifted and len(term) > 2 else shifted:
                if tuple(at for at in term if at != dropped) not in present:
                    return "learned"
        return "span"

    def variables_of(self, label: str) -> tuple[str, ...]:
        """The variables in a term. A bare column appears under its own name, with no backticks."""
        if label not in self._members_by_label:
            raise FormulaError(f"There is no term {label!r}. The terms are {listing(self.labels)}.")
        return tuple(variable_name(self.variables[at]) for at in self._members_by_label[label])

    def truth(self, frame: pl.DataFrame, training: pl.DataFrame | None = None) -> pl.Series:
        """The outcome with its fixed transforms applied, and any learned one left out."""
        if self.outcome is None:
            raise FormulaError("The formula has no outcome. Name one before the ~, as in 'y ~ x'.")
        return self.outcome.truth(frame, training)

    def trials(self, frame: pl.DataFrame) -> Floats | None:
        """Successes plus failures for a `cbind()` outcome, and None for any other."""
        return self.outcome.trials(frame) if self.outcome else None

    def learn(
        self,
        frame: pl.DataFrame,
        usable: Bools | None = None,
        *,
        one_hot: bool = False,
        keep_missing: bool = False,
        open_levels: Mapping[str, Sequence[str]] | None = None,
        made: Mapping[str, Floats] | None = None,
        labels: Labels | None = None,
    ) -> tuple[Encoder, Design]:
        """Learn transforms from all rows, and levels from the usable and complete ones.

        Parameters
        ----------
        frame
            The training rows. The design has a row for each.
        usable
            The rows that have a known outcome and a positive weight. All, by default.
        one_hot
            Give every level a column.
        keep_missing
            Count a row with a missing predictor as complete, and leave NaN in its columns.
        open_levels
            By column, levels that act as the reference if they have no training rows.
        made
            Numeric columns that a recipe holds as arrays, and that the frame may lack.
        labels
            The values of the frame's text columns, where they are already known.
        """
        return learn_encoder(
            self, frame, made or {}, usable, one_hot, keep_missing, open_levels or {}, labels or {}
        )

    @cached_property
    def _members_by_label(self) -> dict[str, Term]:
        return dict(zip(self.labels, self.members, strict=True))


def _only_shifts(node: Node) -> bool:
    """Whether learning only mixes this variable's columns with each other and with a constant."""
    is_affine = isinstance(node, Call) and node.function in ("poly", "scale")
    return is_affine and not any(map(learns_anywhere, node.children))
