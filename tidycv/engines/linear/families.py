"""R's families: a variance, a deviance and a likelihood, with a link."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import frozen

from tidycv.arrays import Bools, Floats
from tidycv.engines.linear.links import LINKS, Link

_BINOMIAL_LINKS = ("logit", "probit", "cloglog", "cauchit", "log", "identity")
_POISSON_LINKS = ("log", "identity", "sqrt")
# Each family's links, its default first.
FAMILY_LINKS = {
    "gaussian": ("identity", "log", "inverse"),
    "binomial": _BINOMIAL_LINKS,
    "quasibinomial": _BINOMIAL_LINKS,
    "poisson": _POISSON_LINKS,
    "quasipoisson": _POISSON_LINKS,
    "Gamma": ("inverse", "identity", "log"),
    "inverse.gaussian": ("1/mu^2", "inverse", "identity", "log"),
}
_STATSMODELS_LINKS = {
    "cauchit": "Cauchy",
    "cloglog": "CLogLog",
    "inverse": "InversePower",
    "1/mu^2": "InverseSquared",
}
_VARIANCE_POWERS = {"gaussian": 0, "poisson": 1, "Gamma": 2, "inverse.gaussian": 3}


@frozen
class Family:
    """A family and a link, by R's names."""

    name: str
    link_name: str

    @property
    def link(self) -> Link:
        return LINKS[self.link_name]

    @property
    def kind(self) -> str:
        """The distribution that gives the variance and the deviance."""
        return self.name.removeprefix("quasi")

    @property
    def fixed_dispersion(self) -> bool:
        return self.name in ("binomial", "poisson")

    @property
    def is_least_squares(self) -> bool:
        return (self.kind, self.link_name) == ("gaussian", "identity")

    @property
    def is_logit(self) -> bool:
        return self.link_name == "logit"

    @property
    def is_canonical_count(self) -> bool:
        """Logit or log-linear, where scoring steps are Newton's and converge quadratically."""
        return (self.kind, self.link_name) in (("binomial", "logit"), ("poisson", "log"))

    def in_statsmodels(self) -> tuple[Any, Any]:
        """statsmodels' class for the family, and its link."""
        from statsmodels.genmod import families

        link = _STATSMODELS_LINKS.get(self.link_name, self.link_name.title())
        family = self.kind.title().replace(".", "")
        return getattr(families, family), getattr(families.links, link)()

    def variance(self, mean: Floats) -> Floats:
        if self.kind == "binomial":
            return mean * (1 - mean)
        return mean ** _VARIANCE_POWERS[self.kind]

    def first_mean(self, y: Floats, weights: Floats) -> Floats:
        """The outcome, moved off the bounds: where R starts."""
        if self.kind == "binomial":
            return (weights * y + 0.5) / (weights + 1)
        return y + 0.1 if self.kind == "poisson" else y

    def admits(self, eta: Floats, mean: Floats) -> np.bool_ | Bools:
        """Whether every mean (along the last axis) is one that the family can have."""
        valid = np.isfinite(mean)
        if self.kind != "gaussian":
            valid &= mean > 0
        if self.kind == "binomial":
            valid &= mean < 1
        if self.link.positive:
            valid &= eta > 0
        return valid.all(axis=-1)

    def unit_deviance(self, y: Floats, mean: Floats) -> Floats:
        if self.kind == "gaussian":
            return (y - mean) ** 2
        if self.kind == "binomial":
            if ((y == 0) | (y == 1)).all():
                return -2 * np.log(np.abs(mean + (y - 1)))
            return 2 * (_times_log_ratio(y, mean) + _times_log_ratio(1 - y, 1 - mean))
        if self.kind == "poisson":
            return 2 * (_times_log_ratio(y, mean) - (y - mean))
        if self.kind == "Gamma":
            return 2 * ((y - mean) / mean - np.log(y / mean))
        return (y - mean) ** 2 / (y * mean**2)


GAUSSIAN = Family("gaussian", "identity")


def _times_log_ratio(y: Floats, mean: Floats) -> Floats:
    return y * np.log((y + (y == 0)) / mean)
