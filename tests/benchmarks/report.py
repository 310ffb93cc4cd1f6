"""Markdown tables that print a row at a time, and the machine that they were measured on."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

import joblib

_PACKAGES = ("numpy", "polars", "scipy", "scikit-learn", "imbalanced-learn", "statsmodels")


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def figure(value):
    return f"{value:,.0f}" if value >= 99.5 else f"{value:#.2g}".rstrip(".")


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-4 else ("us", 1e6)
    return f"{figure(seconds * scale)} {unit}"


def times(ratio):
    return f"{figure(ratio)}x"


def machine():
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    processor = named[1] if named else platform.processor() or platform.machine()
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return (
        f"{processor}, {joblib.cpu_count()} cores, {platform.system()}. "
        f"Python {platform.python_version()}, {packages}."
    )
