"""Principal components."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_count, check_number
from tidycv.arrays import Floats
from tidycv.lines import row_dots
from tidycv.parameters import Tune
from tidycv.recipes.contract import (
    Context,
    Facts,
    Step,
    TakesSteps,
    Transform,
    argument,
    complete_rows,
    flag,
    numbered,
    text,
)
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import Columns, Stack, Table

# Cross-products lose about as many digits as this has.
_MOST_INFLATION = 1e4


@frozen(eq=False)
class Components(Transform):
    loadings: Floats
    columns: tuple[str, ...]

    def apply(self, table: Table) -> Columns:
        return Stack(self.columns, row_dots(self.loadings, table.matrix(self.inputs)))

    def beyond(self, size: int) -> tuple[str, ...]:
        return self.columns[size:]

    def facts(self) -> Facts:
        return [
            {"terms": name, "value": value, "component": component}
            for component, row in zip(self.columns, self.loadings.tolist(), strict=True)
            for name, value in zip(self.inputs, row, strict=True)
        ]


@frozen(eq=False, repr=False)
class Pca(Step):
    name = "pca"
    nested = "num_comp"
    num_comp: Any = argument(check_count, 0)
    threshold: Any = argument(check_number, 0, 1, optional=True)
    prefix: Any = text()
    keep_original_cols: Any = flag()

    @property
    def is_idle(self) -> bool:
        return self.num_comp == 0 and self.threshold is None

    def count(self, variances: Floats) -> int:
        """How many components to keep, at most, given their variances from the largest down."""
        if self.threshold is None:
            return int(self.num_comp)
        explained = np.cumsum(variances)
        return int(np.searchsorted(explained, self.threshold * explained[-1])) + 1

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Components]:
        if not names or self.is_idle:
            return
        matrix = complete_rows(table, names)
        if len(matrix) >= 2 * len(names):
            matrix = np.asarray(np.linalg.qr(_condensed(matrix), mode="r"))
        _, singular, loadings = np.linalg.svd(matrix, full_matrices=False)
        loadings = loadings[: self.count(singular**2)]
        yield Components(tuple(names), loadings, numbered(self.prefix, len(loadings)))


def _condensed(matrix: Floats) -> Floats:
    """Few rows with the same cross-products, if those are accurate enough to work from.

    The top rows stay, since they decide the signs in a QR factor, and so those of the loadings.
    """
    top, rest = np.split(matrix, [matrix.shape[1]])
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        products = rest.T @ rest
        upper = np.linalg.cholesky(products).T
        inflation = np.square(np.linalg.inv(upper)).sum(axis=1) * products.diagonal()
        if (inflation < _MOST_INFLATION).all():
            return np.vstack([top, upper])
    return matrix


class PcaSteps(TakesSteps):
    """Dimension reduction."""

    __slots__ = ()

    def step_pca(
        self,
        *columns: Selection,
        num_comp: int | Tune = 5,
        threshold: float | Tune | None = None,
        prefix: str = "PC",
        keep_original_cols: bool = False,
    ) -> Self:
        """Replace columns with their principal components, named `PC1`, `PC2` and so on.

        As in R, the columns are neither centred nor scaled here: put `step_normalize` first.
        It learns from complete rows, and a row with a missing value gets null components.

        Parameters
        ----------
        num_comp
            How many to keep, at most. With 0, the step does nothing.
        threshold
            Keep enough to cover this share of the variance, whatever `num_comp` says.
        """
        return self._add(Pca, columns, num_comp, threshold, prefix, keep_original_cols)
