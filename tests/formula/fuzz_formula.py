"""Fuzz formulas with atheris: python -m tests.formula.fuzz_formula -max_total_time=60"""

import sys
import warnings

import numpy as np
import polars as pl

FRAME = pl.DataFrame({
    "y": [1.0, 2, 3, 4, 5, 9, 2, 7], "x": [0.5, -2, 3, None, 5, 6, 1, 8],
    "n": [2, 0, 1, 5, 3, 4, 2, 2], "g": [*"aabbcca", None], "b": [True, False] * 4,
    "e": pl.Series(list("uvuvuuvv"), dtype=pl.Enum(["w", "v", "u"])), "void": [None] * 8,
})  # fmt: skip
ATOMS = [
    "y", "x", "n", "g", "b", "e", "void", ".", "0", "1", "2", "3", "0.5", "1e308", "1e-320", "Inf",
    "NA", "TRUE", "F", "pi", "'a'", "''", "c(1, 4)", "c('a', 'b')", "`x`", "1:3",
]  # fmt: skip
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "%/%", "==", "!=", "<", "&", "|"]
FUNCTIONS = [
    "", "-", "!", "I", "c", "log", "exp", "sqrt", "round", "scale", "poly", "ns", "bs", "cut",
    "factor", "relevel", "offset", "cbind", "ifelse", "is.na", "pmin", "mean", "sd", "quantile",
    "seq", "as.numeric",
]  # fmt: skip
KEYWORDS = [""] * 12 + ["raw=", "knots=", "Boundary.knots=", "labels=", "degree=", "dig.lab="]


def expression(pick, depth):
    """A well-formed expression. `pick` chooses one item of a list."""
    shape = pick(["atom", "operation", "call", "call"]) if depth else "atom"
    if shape == "atom":
        return pick(ATOMS)
    first = expression(pick, depth - 1)
    if shape == "operation":
        return f"{first} {pick(OPERATORS)} {expression(pick, depth - 1)}"
    rest = [pick(KEYWORDS) + expression(pick, depth - 1) for _ in range(pick([0, 0, 1, 1, 2]))]
    return f"{pick(FUNCTIONS)}({', '.join([first, *rest])})"


def grammatical(pick):
    return f"{expression(pick, 2) if pick([0, 0, 0, 1]) else 'y'} ~ {expression(pick, 3)}"


def check_formula(text):
    """Any text gives a sound design or a TidycvError."""
    # Imported late, so that atheris can instrument the package first.
    from tidycv.errors import TidycvError
    from tidycv.formula import parse_formula
    from tidycv.notes import collecting

    try:
        with collecting():
            terms = parse_formula(text).expand(FRAME.schema)
            assert terms.sharing in ("fixed", "span", "learned")
            encoder, design = terms.learn(FRAME)
            assert design.x.shape == (FRAME.height, len(encoder.names))
            assert np.isfinite(design.x[design.complete]).all()
            np.testing.assert_array_equal(encoder.evaluate(FRAME).design().x, design.x)
            assert len(encoder.evaluate(FRAME.clear()).design().x) == 0
            assert all(len(codes) == FRAME.height for codes in encoder.cells(design))
            assert len(terms.truth(FRAME)) == FRAME.height
            terms.trials(FRAME)
    except TidycvError:
        pass


def main():
    import atheris

    with atheris.instrument_imports(include=["tidycv.formula"]):
        import tidycv.formula  # noqa: F401

    def one_input(data):
        source = atheris.FuzzedDataProvider(data)
        if source.ConsumeIntInRange(0, 3):
            text = grammatical(source.PickValueInList)
        else:
            text = "y ~ " * source.ConsumeBool() + source.ConsumeUnicode(200)
        try:
            check_formula(text)
        except Exception as error:
            error.add_note(f"Formula: {text!r}")
            raise

    warnings.simplefilter("error")
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
