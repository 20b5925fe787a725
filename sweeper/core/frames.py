"""polars, imported when it is first used. That takes a quarter of a second, and a sweep with nothing new needs none."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from sweeper.sources.readers.columns import Kind
else:

    class _Deferred:
        def __getattr__(self, name: str) -> object:
            return getattr(import_module("polars"), name)

    pl = _Deferred()

__all__ = ["dtype", "dtypes", "pl"]


def dtype(kind: Kind) -> pl.DataType:
    known = {"int": pl.Int64(), "float": pl.Float64(), "bool": pl.Boolean(), "time": pl.Datetime("us")}
    return known.get(kind, pl.String())


def dtypes(columns: Mapping[str, Kind]) -> dict[str, pl.DataType]:
    return {name: dtype(kind) for name, kind in columns.items()}
