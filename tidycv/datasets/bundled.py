"""Small real data sets, copied from Vincent Arel-Bundock's Rdatasets collection."""

from importlib.resources import files

import polars as pl


def swiss() -> pl.DataFrame:
    """Fertility and social indicators of 47 French-speaking Swiss provinces, about 1888.

    The columns are `province`, `Fertility` (a standardised index) and five percentages:
    `Agriculture`, `Examination`, `Education`, `Catholic` and `Infant.Mortality`.

    From Mosteller and Tukey (1977), *Data Analysis and Regression*. This is R's `swiss`,
    by way of Rdatasets.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.datasets.swiss().shape
    (47, 7)
    """
    return _read("swiss")


def affairs() -> pl.DataFrame:
    """Extramarital affairs, as reported by 601 married readers of *Psychology Today*.

    The columns are `sex`, `age`, `ym` (years married), `child`, `religious` (1 to 5),
    `education` (years), `occupation` (1 to 7), `rate` (happiness of the marriage, 1 to 5) and
    `nbaffairs` (affairs in the past year).

    From Fair (1978), "A theory of extramarital affairs", *Journal of Political Economy*. This
    is `Fair` in Yves Croissant and Spencer Graves's R package Ecdat, by way of Rdatasets.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.datasets.affairs().shape
    (601, 9)
    """
    return _read("affairs")


def penguins() -> pl.DataFrame:
    """Sizes of 344 adult penguins of three species near Palmer Station, Antarctica.

    The columns are `species`, `island`, `bill_length_mm`, `bill_depth_mm`, `flipper_length_mm`,
    `body_mass_g`, `sex` and `year`. Two birds have no measurements and 11 have no `sex`.

    Collected by Kristen Gorman and the Palmer Station Long Term Ecological Research programme.
    From Horst, Hill and Gorman's R package palmerpenguins (CC0), by way of Rdatasets.

    Examples
    --------
    >>> import tidycv as tc
    >>> sorted(tc.datasets.penguins()["species"].unique())
    ['Adelie', 'Chinstrap', 'Gentoo']
    """
    return _read("penguins")


def _read(name: str) -> pl.DataFrame:
    content = files("tidycv.datasets").joinpath(f"{name}.csv").read_bytes()
    return pl.read_csv(content, infer_schema_length=None)
