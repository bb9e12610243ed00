"""Sums that may outgrow 64 bits, which SQLite refuses. Each half is added up apart."""

from typing import Any, SupportsInt

from sqlalchemy import BigInteger, ColumnElement, func, literal_column

_HALF = 2**32


def sum_halves(column: ColumnElement[int]) -> list[ColumnElement[Any]]:
    half = literal_column(str(_HALF), BigInteger)
    return [func.sum(column.op(operator)(half)) for operator in "/%"]


def join_halves(high: SupportsInt, low: SupportsInt) -> int:
    return int(high) * _HALF + int(low)
