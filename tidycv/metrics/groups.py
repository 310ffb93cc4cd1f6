"""The groups of rows that `by=` asks for."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Bools, Ints
from tidycv.errors import DataError, UsageError, listing
from tidycv.frames import require_columns
from tidycv.metrics.columns import Names, names_in


@frozen(eq=False)
class Groups:
    """Each group's rows, in the order of `keys`. Without `by`, one group of all rows: None."""

    keys: pl.DataFrame
    rows: Sequence[Ints | None]

    def label(self, table: pl.DataFrame, groups: Ints) -> pl.DataFrame:
        """`table` with the keys in front; `groups` says which group each of its rows is from."""
        if not self.keys.width:
            return table
        clashes = [name for name in self.keys.columns if name in table.columns]
        if clashes:
            raise UsageError(f"`by` names {listing(clashes)}, as does the result. Rename it first.")
        return self.keys[groups].hstack(table)

    def stack(self, tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
        """One table for each group, stacked and labelled."""
        heights = [table.height for table in tables]
        return self.label(pl.concat(tables), np.repeat(np.arange(len(tables)), heights))


def find_groups(frame: pl.DataFrame, by: Names, *, takes_by: bool = True) -> Groups:
    """The groups in sorted order. None may mix the predictions of several candidates."""
    groups = Groups(pl.DataFrame(), [None]) if by is None else _split(frame, names_in("by", by))
    if ".config" in frame.columns and (config := frame.get_column(".config")).n_unique() > 1:
        for rows in groups.rows:
            if rows is None or config.gather(rows).n_unique() > 1:
                raise DataError(
                    "The data stacks the predictions of several candidates "
                    f"({listing(config.unique(maintain_order=True), 3)}), which cannot be scored "
                    "as one model. Filter it to one value of '.config'"
                    + (", or add '.config' to `by`." if takes_by else ".")
                )
    return groups


def repeats_rows(frame: pl.DataFrame, kept: Bools | None = None) -> bool:
    """Whether some `.row` of the original data appears twice, among the rows `kept`."""
    if ".row" not in frame.columns:
        return False
    rows = frame.get_column(".row")
    rows = (rows if kept is None else rows.filter(kept)).drop_nulls()
    return rows.n_unique() < len(rows)


def _split(frame: pl.DataFrame, names: list[str]) -> Groups:
    require_columns(frame.columns, names, "`by`")
    # Plain names, since polars would read some of the user's as patterns.
    keys = pl.DataFrame({f"key{i}": frame.get_column(name) for i, name in enumerate(names)})
    nested = [n for n, t in zip(names, keys.dtypes, strict=True) if t.is_nested() or t.is_object()]
    if nested:
        raise DataError(f"`by` needs plain columns, and {listing(nested)} is not one.")
    grouped = keys.with_row_index("rows").group_by(keys.columns).agg("rows")
    grouped = grouped.sort(keys.columns, nulls_last=True)
    found = {name: grouped.get_column(key) for name, key in zip(names, keys.columns, strict=True)}
    return Groups(pl.DataFrame(found), [rows.to_numpy() for rows in grouped.get_column("rows")])
