"""The printer that models and results use. Importing a module here registers what it shows."""

from __future__ import annotations

from typing import Any

from exactmdp.documents.mathml import Html
from exactmdp.documents.renderers import Latex, Markdown, Renderer, Text
from exactmdp.presentation import (  # noqa: F401
    linear_programs,
    models,
    queries,
    results,
    sensitivities,
    steps,
    verdicts,
)
from exactmdp.presentation.registry import blocks_of, data_of

STYLES: dict[str, type[Renderer]] = {
    "text": Text,
    "markdown": Markdown,
    "latex": Latex,
    "html": Html,
}


def render(subject: object, style: str, most_rows: int | None) -> str:
    return STYLES[style](most_rows).render(blocks_of(subject))


def to_json(subject: object) -> dict[str, Any]:
    return data_of(subject)
