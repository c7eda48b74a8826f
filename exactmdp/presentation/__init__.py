"""Results for people and for programs. Importing a module here registers the types it shows."""

from __future__ import annotations

from typing import Any

from exactmdp.documents.mathml import Html
from exactmdp.documents.renderers import Latex, Markdown, Renderer, Text
from exactmdp.model.display import MAX_ROWS
from exactmdp.presentation import (
    models,  # noqa: F401
    queries,  # noqa: F401
    results,  # noqa: F401
    sensitivities,  # noqa: F401
    steps,  # noqa: F401
    verdicts,  # noqa: F401
)
from exactmdp.presentation.registry import blocks_of, data_of

STYLES: dict[str, type[Renderer]] = {
    "text": Text,
    "markdown": Markdown,
    "latex": Latex,
    "html": Html,
}


def render(subject: Any, style: str, most_rows: int | None = MAX_ROWS) -> str:
    return STYLES[style](most_rows).render(blocks_of(subject))


def to_json(subject: Any) -> dict[str, Any]:
    return data_of(subject)
