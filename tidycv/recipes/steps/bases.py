"""Steps that expand a numeric column into polynomials or splines."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_count
from tidycv.arrays import Floats
from tidycv.errors import DataError, UsageError
from tidycv.formula.bases import BSpline, NaturalSpline, PolyBasis
from tidycv.parameters import Tune
from tidycv.recipes.contract import (
    Step,
    TakesSteps,
    Transform,
    Variation,
    argument,
    flag,
    numbered,
    observed,
)
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import Columns, Table

Basis = PolyBasis | NaturalSpline | BSpline


@frozen(eq=False)
class Expansion(Transform):
    basis: Basis
    prefix: str

    def apply(self, table: Table) -> Columns:
        block = np.asfortranarray(self.basis.apply(table.floats(self.name)))
        return dict(zip(self._names(block.shape[1]), block.T, strict=True))

    def beyond(self, size: int) -> tuple[str, ...]:
        return self._by_degree[size:]

    def variation(self) -> Variation:
        if not isinstance(self.basis, PolyBasis):
            return "learned"
        return "fixed" if self.basis.raw else "basis"

    @cached_property
    def _by_degree(self) -> tuple[str, ...]:
        return self._names(getattr(self.basis, "degree", 0))

    def _names(self, count: int) -> tuple[str, ...]:
        # R pads the numbers of spline columns, but not those of polynomials.
        if isinstance(self.basis, PolyBasis):
            return tuple(f"{self.prefix}{number}" for number in range(1, count + 1))
        return numbered(self.prefix, count)


@frozen(eq=False, repr=False)
class Expand(Step):
    """The base of the steps that replace a column with a basis."""

    def basis(self, values: Floats) -> Basis:
        raise NotImplementedError

    def learn_column(self, table: Table, name: str) -> Transform:
        values = observed(table, name)
        try:
            return Expansion((name,), self.basis(values), f"{name}_{self.name}_")
        except DataError as error:
            raise DataError(f"Column {name!r} cannot be expanded. {error}") from None


@frozen(eq=False, repr=False)
class Poly(Expand):
    name = "poly"
    shareable = True
    nested = "degree"
    degree: Any = argument(check_count)
    raw: Any = flag()
    keep_original_cols: Any = flag()

    def basis(self, values: Floats) -> Basis:
        return PolyBasis.learn(values, self.degree, self.raw)


@frozen(eq=False, repr=False)
class Ns(Expand):
    name = "ns"
    deg_free: Any = argument(check_count)
    keep_original_cols: Any = flag()

    def basis(self, values: Floats) -> Basis:
        return NaturalSpline.learn(values, df=self.deg_free)


@frozen(eq=False, repr=False)
class Bs(Expand):
    name = "bs"
    deg_free: Any = argument(check_count, optional=True)
    degree: Any = argument(check_count)
    keep_original_cols: Any = flag()

    def __attrs_post_init__(self) -> None:
        if not self.marks() and self.deg_free is not None and self.deg_free < self.degree:
            raise UsageError(
                f"`deg_free` must be at least `degree` ({self.degree}), not {self.deg_free}."
            )

    def basis(self, values: Floats) -> Basis:
        return BSpline.learn(values, df=self.deg_free, degree=self.degree)


class BasisSteps(TakesSteps):
    """Curves."""

    __slots__ = ()

    def step_poly(
        self,
        *columns: Selection,
        degree: int | Tune = 2,
        raw: bool = False,
        keep_original_cols: bool = False,
    ) -> Self:
        """Replace each column with orthogonal polynomials, named like `age_poly_1`.

        With `raw`, they are plain powers.
        """
        return self._add(Poly, columns, degree, raw, keep_original_cols)

    def step_ns(
        self, *columns: Selection, deg_free: int | Tune = 2, keep_original_cols: bool = False
    ) -> Self:
        """Replace each column with `deg_free` natural spline columns, named like `age_ns_1`."""
        return self._add(Ns, columns, deg_free, keep_original_cols)

    def step_bs(
        self,
        *columns: Selection,
        deg_free: int | Tune | None = None,
        degree: int | Tune = 3,
        keep_original_cols: bool = False,
    ) -> Self:
        """Replace each column with `deg_free` B-spline columns, named like `age_bs_1`.

        By default there are `degree` columns, and no interior knots.
        """
        return self._add(Bs, columns, deg_free, degree, keep_original_cols)
