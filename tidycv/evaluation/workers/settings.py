"""The caller's settings of numpy and scikit-learn, which other threads and processes lack."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from attrs import frozen


@frozen
class Settings:
    errors: dict[str, Any]
    sklearn: dict[str, Any]

    @classmethod
    def here(cls) -> Settings:
        """scikit-learn is slow to import, and matters only where something has done so."""
        config = getattr(sys.modules.get("sklearn"), "get_config", dict)
        return cls({**np.geterr(), "call": np.geterrcall()}, config())

    @contextmanager
    def applied(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(np.errstate(**self.errors))
            if context := getattr(sys.modules.get("sklearn"), "config_context", None):
                stack.enter_context(context(**self.sklearn))
            yield
