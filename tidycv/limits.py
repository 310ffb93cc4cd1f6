"""The stated limits. Each is far above real use, and is checked before allocating."""

from tidycv.errors import LimitError

FORMULA_LENGTH = 200_000
FORMULA_NESTING = 50
FORMULA_TERMS = 20_000
# A formula can repeat or cancel its terms, so their count alone does not bound the work.
FORMULA_STEPS = 250 * FORMULA_TERMS
SPLINE_DEGREE = 100
CLASSES = 2_000
TREES = 100_000
DUMMY_COLUMNS = 10_000
DESIGN_BYTES = 16 * 2**30
GRID_SIZE = 100_000
RESAMPLE_BYTES = 8 * 2**30
PREDICTION_BYTES = 4 * 2**30


def check_limit(what: str, size: int, limit: int, fix: str) -> None:
    """Refuse a job whose `size` is past `limit`. `what` names the thing counted."""
    if size > limit:
        # A product of level counts can have more digits than Python will print.
        shown = f"{size:,}" if size < 10**18 else "more than 10^18"
        raise LimitError(f"{what} would be {shown}, past the limit of {limit:,}. {fix}")
