"""Student's t, which is the normal when its degrees of freedom are infinite."""

import numpy as np

from tidycv.arrays import Floats


def two_sided_p(statistic: Floats, df: float) -> Floats:
    from scipy.special import ndtr, stdtr

    tail = -np.abs(statistic)
    return 2 * (ndtr(tail) if np.isinf(df) else stdtr(df, tail))


def critical_value(level: float, df: float) -> float:
    from scipy.special import ndtri, stdtrit

    share = (1 + level) / 2
    return float(ndtri(share) if np.isinf(df) else stdtrit(df, share))
