"""What many test modules share: stored R answers, the real data, and warnings."""

import json
import warnings
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest

from tidycv.errors import TidycvWarning

REFERENCE = Path(__file__).parent / "reference"
SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def r_answers(name):
    """What `tests/reference/<name>.R` stored."""
    return json.loads((REFERENCE / f"{name}.json").read_text(encoding="utf-8"))


def shared_path(name):
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"{name} is real data that is not distributed with tidycv")
    return SHARED_DATA / name


def shared_csv(name):
    return pl.read_csv(shared_path(name), infer_schema_length=None)


@contextmanager
def quietly():
    """Ignore tidycv's own warnings, in a test that is about something else."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TidycvWarning)
        yield
