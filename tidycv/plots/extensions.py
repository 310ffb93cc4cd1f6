"""Subclasses of plotnine's own. Importing this module loads plotnine, so do it in a function."""

from typing import Any, ClassVar

import plotnine as p9
from plotnine.geoms.geom import geom
from plotnine.scales.scales import Scales


class _ReplaceableScales(Scales):  # type: ignore[misc]
    """Lets a user's scale take the place of ours without a warning."""

    def append(self, sc: Any) -> None:
        self[:] = [scale for scale in self if sc.aesthetics[0] not in scale.aesthetics]
        super().append(sc)


class Plot(p9.ggplot):  # type: ignore[misc]
    """A ggplot whose repr is the same in every run, and whose scales give way to a user's."""

    def __init__(self, data: Any, mapping: Any) -> None:
        super().__init__(data, mapping)
        self.scales = _ReplaceableScales()

    def __repr__(self) -> str:
        # Under knitr the inherited repr draws the plot and is empty.
        return super().__repr__() and str(self)


class geom_panel_axes(geom):  # type: ignore[misc]
    """Gives panels axis titles and x ticks of their own, which facets cannot.

    `titles` maps a panel's `label` to its two axis titles, and `ticks` to its `Axis`.
    """

    REQUIRED_AES: ClassVar = {"label"}
    DEFAULT_PARAMS: ClassVar = {
        "stat": "identity",
        "position": "identity",
        "na_rm": False,
        "titles": {},
        "ticks": {},
    }

    def draw_panel(self, data: Any, panel_params: Any, coord: Any, ax: Any) -> None:
        panel = data["label"].iloc[0]
        if titles := self.params["titles"].get(panel):
            ax.set_xlabel(titles[0], fontsize=9.5)
            ax.set_ylabel(titles[1], fontsize=9.5)
        if axis := self.params["ticks"].get(panel):
            panel_params.x.breaks = axis.spaced(axis.breaks).tolist()
            panel_params.x.labels = axis.labels
            panel_params.x.minor_breaks = []
