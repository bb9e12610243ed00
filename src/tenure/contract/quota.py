"""Quota trees."""

from typing import Annotated

from pydantic import Field

from tenure.contract.fields import EMPTY_LIST, Line, Name, Quantity
from tenure.contract.operation import Input


class QuotaEntry(Input):
    name: Name
    guaranteed: dict[Line, Quantity] = {}
    max: dict[Line, Quantity] = {}
    default: Name | None = Field(None, description="On a root: the leaf for other allocations.")
    children: Annotated[list["QuotaEntry"], EMPTY_LIST] = []
