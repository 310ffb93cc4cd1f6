"""Seeds: plain integers, numpy generators, and a stream that draws what R draws."""

from __future__ import annotations

import os
from numbers import Integral
from typing import TypeAlias

import numpy as np

from tidycv.arrays import Ints
from tidycv.errors import UsageError

_MASK_32 = 2**32 - 1
_MASK_64 = 2**64 - 1
# Below this many draws, a plain loop beats numpy's fixed costs.
_FEW = 128
# Above this population, R samples up to half of it by drawing again after each repeat.
_R_REDRAWS_ABOVE = 10**7


class RStream:
    """R's default generator after `set.seed(seed)`. It advances as it is used; see `r_seed`."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.position = 0
        state, states = seed & _MASK_32, []
        for _ in range(51 + 624):
            state = (69069 * state + 1) & _MASK_32
            states.append(state)
        self._bits = np.random.MT19937(0)
        key = np.array(states[51:], dtype=np.uint32)
        self._bits.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
        self._words: Ints = np.empty(0, dtype=np.int64)

    def __repr__(self) -> str:
        used = f" after {self.position:,} draws" if self.position else ""
        return f"r_seed({self.seed}){used}"

    def integers(self, n: int, size: int) -> Ints:
        """R's `sample(n, size, replace = TRUE) - 1`."""
        drawn = np.empty(size, dtype=np.int64)
        done = 0
        while done < size:
            values, width = self._candidates(n, min(2 * (size - done) + 16, 2**16))
            accepted = np.flatnonzero(values < n)[: size - done]
            drawn[done : done + len(accepted)] = values[accepted]
            done += len(accepted)
            self._advance(width * (int(accepted[-1]) + 1 if done == size else len(values)))
        return drawn

    def sample(self, n: int, size: int) -> Ints:
        """R's `sample(n, size) - 1`."""
        if n <= _R_REDRAWS_ABOVE or size > n / 2:
            return _items_picked(n, self._shrinking_picks(n, size))
        drawn: Ints = np.empty(0, dtype=np.int64)
        while len(drawn) < size:
            drawn = np.concatenate([drawn, self.integers(n, size - len(drawn))])
            drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        return drawn

    def _shrinking_picks(self, n: int, size: int) -> Ints:
        """One index below each of n, n - 1, n - 2 and so on."""
        picks = np.empty(size, dtype=np.int64)
        done = 0
        while size - done > _FEW:
            left = n - done
            # Until the bound falls to a power of two, every candidate takes the same bits.
            wanted = min(size - done, left - (1 << (left - 1).bit_length()) // 2)
            values, width = self._candidates(left, min(2 * wanted + 16, 2**14))
            accepted = np.flatnonzero(_below_falling_bound(values, left))[:wanted]
            picks[done : done + len(accepted)] = values[accepted]
            done += len(accepted)
            self._advance(
                width * (int(accepted[-1]) + 1 if len(accepted) == wanted else len(values))
            )
        picks[done:] = self._few_picks(range(n - done, n - size, -1))
        return picks

    def _few_picks(self, bounds: range) -> list[int]:
        picks, used = [], 0
        words: list[int] = []
        for bound in bounds:
            bits, value = (bound - 1).bit_length(), bound
            while value >= bound:
                if used + 4 > len(words):
                    words = self._peek(used + 2 * len(bounds) + 4).tolist()
                value = 0
                for _ in range(bits // 16 + 1):
                    value, used = value << 16 | words[used], used + 1
                value &= (1 << bits) - 1
            picks.append(value)
        self._advance(used)
        return picks

    def _candidates(self, bound: int, count: int) -> tuple[Ints, int]:
        """The next tries at an index below `bound`, and the number of words that each takes."""
        bits = (bound - 1).bit_length()
        width = bits // 16 + 1
        words = self._peek(count * width)
        values = words[::width]
        for part in range(1, width):
            values = values << 16 | words[part::width]
        return values & ((1 << bits) - 1), width

    def _peek(self, count: int) -> Ints:
        """The top 16 bits of the next outputs, without using them up."""
        if len(self._words) < count:
            fresh = self._bits.random_raw(max(count - len(self._words), 2048)) >> 16
            self._words = np.concatenate([self._words, fresh.astype(np.int64)])
        return self._words[:count]

    def _advance(self, count: int) -> None:
        self._words = self._words[count:]
        self.position += count


Seed: TypeAlias = "int | np.random.Generator | RStream | None"


def r_seed(n: int) -> RStream:
    """A seed that draws what R draws after `set.seed(n)`.

    With it, a resampler holds the same rows as rsample's. Like R's own generator it advances as
    it is used, so pass one stream to several calls to follow a script that sets its seed once.

    Parameters
    ----------
    n
        The number given to `set.seed`.

    Examples
    --------
    >>> import tidycv as tc
    >>> (tc.r_seed(42).sample(10, 3) + 1).tolist()  # set.seed(42); sample(10, 3)
    [1, 5, 10]
    """
    if isinstance(n, bool) or not isinstance(n, Integral) or abs(int(n)) >= 2**31:
        raise UsageError(
            f"`n` must be a whole number that R's set.seed() takes, below 2**31 in size, not {n!r}."
        )
    return RStream(int(n))


def as_integer_seed(seed: Seed) -> int:
    """An integer as it is, one drawn from a stream or a generator, or a fresh one for None."""
    if seed is None:
        return int.from_bytes(os.urandom(4)) >> 1
    if isinstance(seed, Integral) and not isinstance(seed, bool) and int(seed) >= 0:
        return int(seed)
    if isinstance(seed, RStream):
        return int(seed.integers(2**31 - 1, 1)[0])
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**31 - 1))
    raise UsageError(
        "`seed` must be a whole number of at least 0, a numpy Generator or r_seed(n), "
        f"not {seed!r}."
    )


def derive_seed(seed: int, *keys: int) -> int:
    """A seed below 2**32 for one part of a job, such as a fold. It depends on nothing else."""
    state = 0
    for key in (seed, *keys):
        # SplitMix64's finaliser, so that neighbouring keys give unrelated seeds.
        state = (state + int(key) + 0x9E3779B97F4A7C15) & _MASK_64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & _MASK_64
        state = (state ^ state >> 27) * 0x94D049BB133111EB & _MASK_64
        state ^= state >> 31
    return state >> 32


def _below_falling_bound(values: Ints, bound: int) -> Ints:
    """1 where a value is below the bound, which falls by one after each such value."""
    accepted = (values < bound).astype(np.int64)
    while True:
        # Each pass settles a longer prefix, and in practice a handful settle everything.
        revised = (values + np.cumsum(accepted) - accepted < bound).astype(np.int64)
        if np.array_equal(revised, accepted):
            return accepted
        accepted = revised


def _items_picked(n: int, picks: Ints) -> Ints:
    """What each pick finds in 0 to n - 1, when the last item moves into the gap after each."""
    size = len(picks)
    if size == 0:
        return picks
    steps = np.arange(size)
    slots, by_slot = np.divmod(np.sort(picks * size + steps), size)
    repeated = slots[1:] == slots[:-1]
    # Step s moves the item in slot n - 1 - s, which an earlier step may have put there.
    filled = np.append(~repeated, True) & (slots >= n - size)
    origin = steps.copy()
    origin[n - 1 - slots[filled]] = by_slot[filled]
    while not np.array_equal(further := origin[origin], origin):
        origin = further
    items = picks.copy()
    items[by_slot[1:][repeated]] = n - 1 - origin[by_slot[:-1][repeated]]
    return items
