"""Imports polars when it is first used. That takes a quarter of a second, and a sweep with nothing new needs none."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl
else:

    class _Deferred:
        def __getattr__(self, name: str) -> object:
            return getattr(import_module("polars"), name)

    pl = _Deferred()

__all__ = ["pl"]
