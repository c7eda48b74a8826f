"""A neutral language for what is shown: headings, paragraphs and tables of text and mathematics.

Criteria write their equations in it, and `presentation` writes results in it. The renderers turn it
into text, Markdown, LaTeX or HTML, in each of which users' names stay text.
"""
