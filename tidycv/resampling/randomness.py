"""One way to draw rows, whichever kind of seed was given."""

from typing import Any

import numpy as np

from tidycv.arrays import Ints
from tidycv.seeds import RStream, Seed, as_integer_seed, derive_seed


class NumpyDraws:
    """numpy's generator behind the two methods of `RStream`."""

    def __init__(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def integers(self, n: int, size: int) -> Ints:
        return self._generator.integers(n, size=size)

    def sample(self, n: int, size: int) -> Ints:
        return self._generator.permutation(n)[:size]


Draws = RStream | NumpyDraws


def start_drawing(seed: Seed) -> tuple[Draws, dict[str, Any]]:
    """A source of draws, and the fields by which a split or a set of them records it."""
    if isinstance(seed, RStream):
        # Nothing is drawn for the run's seed, so that the stream stays in step with R's.
        run_seed = derive_seed(seed.seed, seed.position)
        return seed, {"seed": seed.seed, "seed_text": repr(seed), "run_seed": run_seed}
    number = as_integer_seed(seed)
    return NumpyDraws(number), {"seed": number, "seed_text": str(number), "run_seed": number}
