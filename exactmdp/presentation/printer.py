"""The printer that models and results use. Importing a module here registers what it shows."""

from typing import Any

from exactmdp.documents.latex import Latex
from exactmdp.documents.mathml import Html
from exactmdp.documents.numbers import showing
from exactmdp.documents.renderers import Markdown, Renderer, Text
from exactmdp.presentation import (  # noqa: F401
    comparisons,
    extremes,
    grids,
    laws,
    linear_programs,
    models,
    queries,
    results,
    sensitivities,
    steps,
    tradeoffs,
    verdicts,
)
from exactmdp.presentation.registry import blocks_of, data_of

STYLES: dict[str, type[Renderer]] = {
    "text": Text,
    "markdown": Markdown,
    "latex": Latex,
    "html": Html,
}


def render(subject: object, style: str, most_rows: int | None, digits: int | None = None) -> str:
    with showing(digits):
        return STYLES[style](most_rows).render(blocks_of(subject))


def to_json(subject: object, digits: int | None = None) -> dict[str, Any]:
    with showing(digits):
        return data_of(subject) | ({} if digits is None else {"digits": int(digits)})
