"""The search for the likeliest Box-Cox or Yeo-Johnson power."""

import math

import numpy as np

from tidycv.arrays import Floats
from tidycv.pieces import cached_slices

# A power this near zero is a log, and one this near a limit was not found.
NEAR = 0.001
_TOLERANCE = 1e-4
# Series have the square of so many terms, which is exact while |power x centred log| <= _REACH.
_ROOT, _REACH = 6, 3.0
_ORDERS = np.arange(_ROOT**2, dtype=np.float64)
_OVER_FACTORIALS = 1 / np.cumprod(np.maximum(_ORDERS, 1))
_SQUARING = 2 ** _ORDERS[2:] - 2


def exponent(power: float) -> float:
    """For a log, a power so small that `expm1(power * logs) / power` gives the logs back."""
    return 2.0**-100 if abs(power) < NEAR else power


class Side:
    """The logs on one side of zero. Their moments serve most powers without another pass."""

    def __init__(self, logs: Floats) -> None:
        low, high = (float(logs.min()), float(logs.max())) if len(logs) else (0.0, 0.0)
        self.count, self._centre, self._radius = len(logs), (low + high) / 2, (high - low) / 2
        self._logs = logs
        terms = _power_sums(logs - self._centre) * _OVER_FACTORIALS
        # In powers of p: the sums of expm1(p d) / p and of its square, for centred logs d.
        self._series = np.array([terms[1:-1], terms[2:] * _SQUARING])

    def moments(self, power: float) -> tuple[float, float]:
        """The mean of the transformed values, and their sum of squares about it."""
        if not self.count:
            return 0.0, 0.0
        power = exponent(power)
        if abs(power) * self._radius > _REACH or abs(power * self._centre) > 100:
            curve = np.expm1(power * self._logs) / power
            curve -= (mean := curve.sum() / self.count)
            return mean, float(curve @ curve)
        total, squares = self._series.dot(power ** _ORDERS[:-2]).tolist()
        scale, mean = math.exp(power * self._centre), total / self.count
        return scale * mean + math.expm1(power * self._centre) / power, scale**2 * (
            squares - total * mean
        )


def likeliest_power(above: Floats, below: Floats, limits: tuple[float, float]) -> float:
    """From the logs that take the power, and those of negative values, which take 2 less it."""
    from scipy.optimize import fminbound

    count, sides = len(above) + len(below), (Side(above), Side(below))
    jacobian, balance = float(above.sum() - below.sum()) / count, len(above) * len(below) / count

    def loss(power: float) -> float:
        (up, upper), (down, lower) = sides[0].moments(power), sides[1].moments(2 - power)
        spread = (upper + lower + balance * (up + down) * (up + down)) / count
        return math.log(spread) / 2 - power * jacobian if 0 < spread < math.inf else 1e300

    with np.errstate(all="ignore"):
        return float(fminbound(loss, *limits, xtol=_TOLERANCE, disp=0))


def _power_sums(values: Floats) -> Floats:
    """The sums of the values' powers, as products of a few small powers and a few large ones."""
    sums = np.zeros((_ROOT, _ROOT))
    for some in cached_slices(len(values), 2 * _ROOT):
        powers = np.empty((2 * _ROOT, some.stop - some.start))
        powers[0], powers[1], powers[_ROOT] = 1, values[some], 1
        for at in range(2, _ROOT):
            np.multiply(powers[at - 1], powers[1], out=powers[at])
        np.multiply(powers[_ROOT - 1], powers[1], out=powers[_ROOT + 1])
        for at in range(_ROOT + 2, 2 * _ROOT):
            np.multiply(powers[at - 1], powers[_ROOT + 1], out=powers[at])
        sums += np.vecdot(powers[_ROOT:, None], powers[:_ROOT])
    return sums.ravel()
