"""Fits of many folds that step together, each on exact scores and an approximate curvature."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.linear.dealing import count_copies
from tidycv.folds import Folds

# Given some fits, their coefficients and whether single precision will do: each one's step, and
# the curvature times that step.
Stepper = Callable[[Ints, Floats, bool], tuple[Floats, Floats]]

_MOST_PASSES, _MEMORY = 40, 6
# More folds step together only while their predictors stay in the cache.
_GROUP_FOLDS, CACHED_CELLS = 32, 2**17
# Steps that shrink more slowly than this may have no end, as under separation.
_SLOWEST = 0.7
_DAMPING = 1e-10
# A rough step that hardly shrinks, within so many times the blur, has met its rounding.
_STALLED = 1000
# A rough step of so many times the blur shrinks at its true rate.
_CLEAR = 10
# No later step should shrink at more than so many times the worst such rate.
_SAFETY = 2
# Mixed steps may falter, but one that grows so much has lost its way.
_GROWTH = 2.0
# Single precision blurs a step by about this share of the linear predictors' own reach. It repays
# a copy of a design with so many cells.
_BLUR, SINGLE_CELLS = 2e-7, range(2**12, 2**23)


def in_groups(folds: Folds, members: Ints, cells: int) -> Iterator[tuple[Ints, Floats]]:
    """Folds that are few enough to step together, and how often each fits each row."""
    length = min(max(cells // folds.n_rows, 1), max(_GROUP_FOLDS, CACHED_CELLS // folds.n_rows))
    for start in range(0, len(members), length):
        yield members[start : start + length], _copies(folds, members[start : start + length])


def settle(
    stepper: Stepper,
    coefficients: Floats,
    reach: Callable[[Floats], Floats],
    tolerance: float,
    *,
    measure: Callable[[Floats], Floats],
    last_moves: Floats | None = None,
    mix: bool,
    single: bool,
) -> Bools:
    """Step each row of `coefficients` in place, and say which of them arrived.

    The `tolerance` is for the error in any linear predictor. `reach` bounds how far changes in the
    coefficients move one, and `measure` reads the rows to find out. `last_moves` are those that
    led here. With `single`, long steps may be taken in single precision, but a fit arrives only on
    an exact one.
    """
    count = len(coefficients)
    sizes = np.full(count, np.inf) if last_moves is None else reach(last_moves)
    done, active, mixer = np.zeros(count, dtype=bool), np.arange(count), _Mixer()
    # Mixing speeds the steps up, but one short step then says less about the next.
    least_rate = 0.25 if mix else 0.02
    expected, rate, was_rough = sizes * least_rate, np.zeros(1), False
    seen = 0.0  # The worst true rate of a rough step.
    # Terms of either sign mostly cancel, so the bound is about so many times the real move.
    looseness = math.sqrt(coefficients.shape[1])
    for _ in range(_MOST_PASSES):
        if not len(active):
            break
        ceiling = _SAFETY * seen or np.inf
        assumed = min(least_rate, ceiling)
        if single:
            blur = _BLUR * (10 + reach(coefficients[active]).max())
            could_end = tolerance / max(rate.max(), assumed)
            single = bool(expected.max() > max(blur, could_end))
        rough = single
        if was_rough and not rough:
            mixer.forget_last()
        change, pull = stepper(active, coefficients[active], rough)
        size, plain = reach(change), change
        if mix:
            change = mixer.mixed(plain, pull)
            # A blend can be short by cancellation, far from the minimum.
            size = np.maximum(size, reach(change))
        coefficients[active] += change
        rate = size / np.maximum(sizes[active], tolerance)
        sizes[active] = size
        if rough:
            seen = max(seen, rate.max(initial=0, where=size > _CLEAR * blur))
        else:
            # An exact step that follows a rough one is partly rounding, so its own rate misleads.
            own = np.minimum(rate, ceiling) if was_rough else rate
            allowed = tolerance * (1 - own) / np.maximum(own, assumed) * (own < _SLOWEST)
            near = size < allowed
            if not near.all() and (size < looseness * allowed).all():
                moves = measure(np.vstack([plain, change]) if mix else change)
                near = moves.reshape(-1, len(active)).max(axis=0) < allowed
            done[active] = near
        steady = rate < (_GROWTH if mix else _SLOWEST)
        # A step that falters beside a rough one may only be undoing its rounding.
        going = ~done[active] & (steady | rough | was_rough)
        expected, was_rough = size * np.where(rate > 0, rate, least_rate), rough
        if rough and not steady.all():
            single, mixer = False, _Mixer()
        elif rough and rate.max() > _SLOWEST and size.max() < _STALLED * blur:
            single = False
        if not going.all():
            active = active[going]
            mixer.keep(going)
    return done


class _Mixer:
    """Anderson's acceleration: the blend of recent points whose own step would be the shortest."""

    def __init__(self) -> None:
        # By fit: the last step, pull and move; and, by earlier pass, the changes in them.
        self._last: tuple[Floats, ...] | None = None
        self._changes: Floats | None = None
        self._passes = 0

    def mixed(self, step: Floats, pull: Floats) -> Floats:
        """The move to make in place of `step`."""
        move = step
        if self._last is not None:
            if self._changes is None:
                self._changes, self._passes = np.empty((3, len(step), _MEMORY, step.shape[1])), 0
            last_step, last_pull, last_move = self._last
            turn, pulled, target = self._changes[:, :, self._passes % _MEMORY]
            np.add(last_move, np.subtract(step, last_step, out=turn), out=target)
            np.subtract(pull, last_pull, out=pulled)
            self._passes += 1
        if self._changes is not None:
            steps, pulls, targets = self._changes[:, :, : self._passes]
            products = pulls @ steps.swapaxes(1, 2)
            diagonal = np.einsum("fii->fi", products)
            diagonal += _DAMPING * diagonal + np.finfo(float).tiny
            try:
                blend = np.linalg.solve(products, pulls @ step[:, :, None])
                move = step - (blend.swapaxes(1, 2) @ targets)[:, 0]
            except np.linalg.LinAlgError:
                self._changes = None
        self._last = step, pull, move
        return move

    def forget_last(self) -> None:
        """The change from a rough step to an exact one would be mostly rounding."""
        self._last = None

    def keep(self, fits: Bools) -> None:
        self._last = None if self._last is None else tuple(each[fits] for each in self._last)
        self._changes = None if self._changes is None else self._changes[:, fits]


def _copies(folds: Folds, members: Ints) -> Floats:
    """In bytes, unless a count would wrap round."""
    if folds.kept is None:
        copies = np.ones((len(members), folds.n_rows), dtype=np.uint8)
        for line, fold in enumerate(members.tolist()):
            copies[line, folds.assessment(fold)] = 0
        return copies  # type: ignore[return-value]
    groups = [folds.kept[fold] for fold in members.tolist()]
    small = count_copies(groups, folds.n_rows, np.uint8)
    whole = small.sum() == sum(map(len, groups))
    return small if whole else count_copies(groups, folds.n_rows, np.float64)
