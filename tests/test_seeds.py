import pickle

import numpy as np
import pytest

from tests.support import r_answers
from tidycv.errors import UsageError
from tidycv.seeds import as_integer_seed, derive_seed, r_seed

DRAWS = r_answers("resampling")["draws"]


@pytest.mark.parametrize("seed", sorted({draw["seed"] for draw in DRAWS}))
def test_one_stream_follows_r_through_many_kinds_of_draw(seed):
    stream = r_seed(seed)
    for draw in (draw for draw in DRAWS if draw["seed"] == seed):
        x = (stream.integers if draw["replace"] else stream.sample)(draw["n"], draw["size"])
        checksum = (x * np.arange(1, len(x) + 1) % 1009).sum()
        assert [*x[:3], *x[-3:], checksum] == draw["summary"], draw


@pytest.mark.parametrize("n", [1, 2, 3, 128, 129, 130, 256, 257, 1000])
def test_a_sample_is_single_draws_with_the_last_item_moved_into_the_gap(n):
    stream, items, expected = r_seed(n), list(range(n)), []
    while items:
        pick = stream.integers(len(items), 1)[0]
        expected.append(items[pick])
        items[pick] = items[-1]
        items.pop()
    whole = r_seed(n)
    assert whole.sample(n, n).tolist() == expected
    assert whole.position == stream.position


def test_a_pickled_stream_goes_on_where_it_was():
    stream = r_seed(3)
    stream.sample(50, 10)
    assert (
        pickle.loads(pickle.dumps(stream)).sample(99, 9).tolist() == stream.sample(99, 9).tolist()
    )


def test_a_used_stream_says_so():
    stream = r_seed(3)
    assert repr(stream) == "r_seed(3)"
    stream.integers(4, 5)
    assert repr(stream) == "r_seed(3) after 5 draws"


def test_integer_seeds():
    assert as_integer_seed(np.int64(7)) == 7
    assert len({as_integer_seed(None) for _ in range(5)}) > 1
    for make in (r_seed, np.random.default_rng):
        source = make(1)
        first = as_integer_seed(source)
        assert type(first) is int
        assert first == as_integer_seed(make(1)) != as_integer_seed(source)


@pytest.mark.parametrize("seed", [-1, 1.5, "1", True, np.random.RandomState(1)])
def test_other_seeds_are_refused(seed):
    with pytest.raises(UsageError, match="`seed` must be"):
        as_integer_seed(seed)


@pytest.mark.parametrize("n", [2**31, -(2**31), 0.5, None, True])
def test_r_seed_takes_what_set_seed_takes(n):
    with pytest.raises(UsageError, match="set.seed"):
        r_seed(n)


def test_derived_seeds_are_stable_small_and_distinct():
    # SplitMix64's first output from state 0 is 0xE220A8397B1DCDAF.
    assert derive_seed(0) == 0xE220A839
    seeds = [derive_seed(seed, np.int64(key)) for seed in range(40) for key in range(40)]
    assert len(set(seeds)) == len(seeds)
    assert all(0 <= seed < 2**32 for seed in seeds)
