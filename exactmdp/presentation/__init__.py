"""Results for people and for programs. Nothing here solves: it formats the records of `analysis`.

Each module registers two views of its records: blocks, which `documents` renders as text, Markdown,
LaTeX or HTML, and plain data for JSON. `printer` gathers them.
"""
