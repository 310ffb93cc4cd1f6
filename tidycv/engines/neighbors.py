"""Nearest neighbours on standardised predictors, with kknn's kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve, frozen

from tidycv.arguments import check_choice, check_count, check_number
from tidycv.arrays import Floats, Ints
from tidycv.display import Part
from tidycv.engines.contract import SUMMED_ROUNDING, Args, CrossPredictions, Engine, Model, Setting
from tidycv.engines.data import Mode, ModelData, gather_rows
from tidycv.engines.guards import Rule, check_args, group_candidates, require_predictors
from tidycv.errors import counted
from tidycv.folds import Folds
from tidycv.nearest.points import Points, best_order
from tidycv.notes import note
from tidycv.pieces import each_piece, grouped

_MODEL = "nearest_neighbor()"
# Distances this close, relative to their size, differ only by rounding.
_TIE = 1e-9
# Relative distances stay this far inside (0, 1), so that no weight is zero or infinite.
_EDGE = 1e-6
_CELLS_AT_ONCE = 2**21
# About a second, in multiplications. Longer runs need the fold loop, which shows progress and keeps
# the finished folds if it is stopped. To index a fold costs about as much as 100 queries.
_LONG_WORK = 2**33

# Of the distance relative to the first neighbour left out (Hechenbichler and Schliep 2004).
_KERNELS: dict[str, Callable[[Floats], Floats]] = {
    "triangular": lambda d: 1 - d,
    "epanechnikov": lambda d: 1 - d**2,
    "biweight": lambda d: (1 - d**2) ** 2,
    "triweight": lambda d: (1 - d**2) ** 3,
    "cos": lambda d: np.cos(d * np.pi / 2),
    "inv": np.reciprocal,
}
_BY_RANK = ("optimal", "rectangular", "rank")
_RULES: dict[str, Rule] = {
    "neighbors": check_count,
    "weight_func": partial(
        check_choice, options=("optimal", "rectangular", *_KERNELS, "gaussian", "rank")
    ),
    "dist_power": partial(check_number, low=1, high=100),
}


@frozen(eq=False, repr=False, kw_only=True)
class NeighborsModel(Model):
    """The distinct training points.

    `counts` has the rows at each point. `totals` has their weighted outcome (or a column for each
    class), then their weight.
    """

    points: Points
    centre: Floats
    scale: Floats
    counts: Ints
    totals: Floats
    classifies: bool
    neighbors: int
    weight_func: str

    def __repr__(self) -> str:
        return f"NeighborsModel({self.describe()[0]})"

    def predict(self, new: ModelData) -> Floats:
        """The weighted mean, or the weighted class shares, of each row's neighbours."""
        return self.predict_each(new.x, [(self.neighbors, self.weight_func)])[0]

    def predict_each(self, x: Floats, settings: Sequence[tuple[int, str]]) -> list[Floats]:
        """Predictions for several pairs of `neighbors` and `weight_func`, from one search."""
        places = min(
            max(k + (kernel not in _BY_RANK) for k, kernel in settings), int(self.counts.sum())
        )
        x = (x - self.centre) / self.scale
        sums = np.empty((len(settings), len(x), self.totals.shape[1]))
        step = max(_CELLS_AT_ONCE // (places * self.totals.shape[1]), 1)
        for start in range(0, len(x), step):
            rows = slice(start, start + step)
            distances, votes = self._nearest(x[rows], places, places + 1)
            for out, (k, weight_func) in zip(sums, settings, strict=True):
                weights = _weights(distances, k, weight_func, x.shape[1])
                for column in range(votes.shape[2]):
                    out[rows, column] = (weights * votes[:, :k, column]).sum(axis=1)
        means = sums[..., :-1] / sums[..., -1:]
        return list(means if self.classifies else means[..., 0])

    @property
    def native(self) -> Any:
        """scipy's k-d tree of the distinct, standardised training points."""
        return self.points.tree

    def describe(self) -> Sequence[Part]:
        """The settings."""
        neighbours, power = counted(self.neighbors, "neighbour"), self.points.power
        return (f"{neighbours}, weight_func {self.weight_func!r}, dist_power {power:g}",)

    def _nearest(self, x: Floats, places: int, width: int) -> tuple[Floats, Floats]:
        """The distance and the vote in each of the first places, searching `width` points.

        Rows at the same distance share their places: each gets the mean of their votes.
        """
        width = min(width, len(self.counts))
        distance, point = self.points.nearest(x, width)
        starts = np.ones(distance.shape, dtype=bool)
        starts[:, 1:] = distance[:, 1:] > distance[:, :-1] * (1 + _TIE)
        if starts.all() and self.counts.max() == 1:
            return distance[:, :places], self.totals.take(point[:, :places], axis=0)
        tie = np.cumsum(starts) - 1
        counts = self.counts[point]
        totals = np.column_stack(
            [np.bincount(tie, total[point.ravel()]) for total in self.totals.T]
        )
        votes = totals / np.bincount(tie, counts.ravel())[:, None]
        filled = np.diff(np.minimum(counts.cumsum(axis=1), places), prepend=0)
        placed = np.repeat(tie, filled.ravel()).reshape(len(x), places)
        distance, votes = distance[starts][placed], votes[placed]
        cut_short = placed[:, -1] == tie[width - 1 :: width]
        if width < len(self.counts) and cut_short.any():
            distance[cut_short], votes[cut_short] = self._nearest(x[cut_short], places, 2 * width)
        return distance, votes


@frozen
class NeighborsEngine(Engine):
    """Predicts from the nearest training rows, each column divided by its standard deviation.

    The defaults are those of tidymodels with kknn: `neighbors=5`, `weight_func="optimal"` and
    `dist_power=2`. Use `weight_func="rectangular"` for a plain vote. Rows at the same distance
    share their places equally, so that the order of the rows never matters.
    """

    name = "kknn"
    modes = ("regression", "classification")
    scale_invariant = True
    releases_gil = True
    searches_each_fold = True

    def check(self, args: Args, mode: Mode) -> None:
        """Refuse an unknown argument or a bad value."""
        check_args(_MODEL, args, _RULES)

    def rounding(self, args: Args, mode: Mode) -> float:
        """Equal shares of a class can come of different sums."""
        return SUMMED_ROUNDING if mode == "classification" else 0.0

    def fit(self, data: ModelData, args: Args, seed: int) -> NeighborsModel:
        """Standardise and index the training rows."""
        require_predictors(_MODEL, data)
        model = _Rows.of(data).indexed(np.arange(len(data)), args)
        rows = int(model.counts.sum())
        if model.neighbors <= rows:
            return model
        note(
            "argument-lowered",
            f"`neighbors` is {model.neighbors:,}, but the model has {counted(rows, 'training row')}"
            f", so {rows:,} was used. Lower `neighbors`.",
        )
        return evolve(model, neighbors=rows)

    def predict_many(
        self, train: ModelData, new: ModelData, candidates: Sequence[Args], seed: int
    ) -> Sequence[Floats | None]:
        """Search once for all the candidates that share `dist_power`."""
        if not train.names:
            return [None] * len(candidates)
        return _Rows.of(train).predict(np.arange(len(train)), new.x, candidates)

    def cross_predict(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting]
    ) -> CrossPredictions | None:
        """Sort the rows once. Each fold then does the very sums that its own fit would."""
        if len(data) * len(data.names) * (len(folds.held_out) + 100 * len(folds)) > _LONG_WORK:
            return None
        classes = (len(data.classes),) if data.classes else ()
        values = np.full((len(settings), len(folds.held_out), *classes), np.nan)
        vouched = np.zeros((len(settings), len(folds)), dtype=bool)

        def answer(rows: _Rows, group: list[int], fold: int) -> None:
            new = gather_rows(rows.x, folds.assessment(fold))
            found = rows.predict(folds.analysis(fold), new, [settings[i].args for i in group])
            for index, predictions in zip(group, found, strict=True):
                if predictions is not None:
                    values[index, folds.span(fold)], vouched[index, fold] = predictions, True

        columns = [None if s.columns is None else tuple(s.columns) for s in settings]
        for group in grouped(range(len(settings)), columns.__getitem__):
            if (chosen := data.select(settings[group[0]].columns)).names:
                list(each_piece(partial(answer, _Rows.of(chosen), group), range(len(folds))))
        return CrossPredictions(values, vouched)


def _power(args: Args) -> float:
    return float(args.get("dist_power", 2))


def _setting(args: Args) -> tuple[int, str]:
    return int(args.get("neighbors", 5)), args.get("weight_func", "optimal")


@frozen(eq=False)
class _Rows:
    """Rows to train on some of. Equal rows share one of the `ranks`, which put them in order."""

    x: Floats
    ranks: Ints
    repeats: Ints
    votes: Floats
    classifies: bool

    @classmethod
    def of(cls, data: ModelData) -> _Rows:
        x = np.asarray(data.x, order=best_order(data.x))
        weights = np.ones(len(x)) if data.weights is None else data.weights
        repeats = np.rint(weights) if data.weight_kind == "frequency" else np.ones(len(x))
        outcome = data.y[:, None] == np.arange(len(data.classes)) if data.classes else data.y
        votes = np.column_stack([outcome, np.ones(len(x))]) * weights[:, None]
        return cls(x, _ranks(x), repeats.astype(np.intp), votes, bool(data.classes))

    def predict(self, rows: Ints, new: Floats, candidates: Sequence[Args]) -> list[Floats | None]:
        """What each candidate predicts, or None if `fit` would have a note for it."""
        rows = rows[self.votes[rows, -1] > 0]
        answers: list[Floats | None] = [None] * len(candidates)
        for group in group_candidates(candidates, _power):
            if usable := [i for i in group if _setting(candidates[i])[0] <= len(rows)]:
                model = self.indexed(rows, candidates[usable[0]])
                predictions = model.predict_each(new, [_setting(candidates[i]) for i in usable])
                for position, values in zip(usable, predictions, strict=True):
                    answers[position] = values
        return answers

    def indexed(self, rows: Ints, args: Args) -> NeighborsModel:
        """The model of these rows."""
        shift = len(rows).bit_length()
        keys = np.sort(self.ranks.take(rows) << shift | np.arange(len(rows)))
        rows, ranks = rows.take(keys & ((1 << shift) - 1)), keys >> shift
        counts, totals = self.repeats.take(rows), self.votes.take(rows, axis=0)
        if (ranks[1:] == ranks[:-1]).any():
            starts = np.flatnonzero(np.diff(ranks, prepend=-1))
            rows = rows.take(starts)
            counts, totals = np.add.reduceat(counts, starts), np.add.reduceat(totals, starts)
        points = gather_rows(self.x, rows)
        centre, scale = _standardise(points, counts)
        neighbors, weight_func = _setting(args)
        return NeighborsModel(
            points=Points(np.ascontiguousarray(points), _power(args), standardised=True),
            centre=centre,
            scale=scale,
            counts=counts,
            totals=totals,
            classifies=self.classifies,
            neighbors=neighbors,
            weight_func=weight_func,
        )


def _standardise(points: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """Centre and scale in place, with each point counted so many times."""
    shares, total = counts.astype(np.float64), counts.sum()
    centre = np.einsum("ij,i->j", points, shares) / total
    points -= centre
    repeated = points if (counts == 1).all() else points * shares[:, None]
    variance = np.einsum("ij,ij->j", points, repeated) / max(total - 1, 1)
    # An infinite scale takes a constant column out of the distance. Rounding gives it a tiny one.
    scale = np.where(variance > 0, np.sqrt(variance), np.inf)
    if len(doubtful := np.flatnonzero(scale <= 1e-9 * np.abs(centre))):
        scale[doubtful[np.ptp(points[:, doubtful], axis=0) == 0]] = np.inf
    points /= scale
    return centre, scale


def _ranks(x: Floats) -> Ints:
    """Each row's place among the distinct rows, by the last column first. Often it decides."""
    order, ranks = np.argsort(x[:, -1]), np.zeros(len(x), dtype=np.intp)
    differs = np.diff(x[order, -1]) != 0
    if not differs.all():
        ordered = gather_rows(x, order := np.lexsort(x.T))
        differs = (ordered[1:] != ordered[:-1]).any(axis=1)
    ranks[order[1:]] = differs.cumsum()
    return ranks


def _weights(distances: Floats, k: int, weight_func: str, n_columns: int) -> Floats:
    """The weight of each of the first `k` places, up to a constant."""
    rank = np.arange(1.0, k + 1)
    if weight_func == "rectangular":
        return np.ones(k)
    if weight_func == "rank":
        return k + 1 - rank
    if weight_func == "optimal":  # Samworth (2012), equation 1.1.
        power = 2 / n_columns
        steps = rank ** (1 + power) - (rank - 1) ** (1 + power)
        return 1 + n_columns / 2 * (1 - steps / k**power)
    beyond = np.maximum(distances[:, min(k, distances.shape[1] - 1), None], _EDGE)
    relative = np.clip(distances[:, :k] / beyond, _EDGE, 1 - _EDGE)
    if weight_func == "gaussian":
        from scipy.special import ndtri

        return np.exp(-((relative * ndtri(1 / (2 * k + 2))) ** 2) / 2)
    return _KERNELS[weight_func](relative)
