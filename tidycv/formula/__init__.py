"""R's formulas in four stages: parse the text, expand the terms, learn from rows, encode rows."""

from tidycv.formula.encoder import Design, Encoder, Evaluated
from tidycv.formula.formula import Formula, parse_formula
from tidycv.formula.terms import Sharing, Terms

__all__ = ["Design", "Encoder", "Evaluated", "Formula", "Sharing", "Terms", "parse_formula"]
