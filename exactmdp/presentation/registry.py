"""The two views that every kind of result has."""

from collections.abc import Iterable
from functools import singledispatch
from typing import Any

from exactmdp.documents.blocks import Block


@singledispatch
def blocks_of(subject: Any) -> Iterable[Block]:
    raise TypeError(f"{type(subject).__name__} cannot be shown")


@singledispatch
def data_of(subject: Any) -> dict[str, Any]:
    raise TypeError(f"{type(subject).__name__} has no JSON form")
