"""How models and results show themselves.

They know nothing of how that is done. `presentation` registers its printer here when the package is
imported, which is the one place where a lower layer calls a higher one.
"""

from typing import Protocol

from exactmdp.errors import ExactMDPError, quoted
from exactmdp.typing import Json

MAX_ROWS = 50


class Printer(Protocol):
    def render(
        self, subject: object, style: str, most_rows: int | None, digits: int | None
    ) -> str: ...
    def to_json(self, subject: object, digits: int | None) -> Json: ...


_printer: Printer


def register_printer(printer: Printer) -> None:
    global _printer
    _printer = printer


class Displayed:
    """An immutable object that prints as a table, and is typeset in Jupyter."""

    @property
    def _shown(self) -> object:
        """What the printer is given."""
        return self

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed, so {name} cannot be set")

    def to_text(self, rows: int | None = MAX_ROWS, *, digits: int | None = None) -> str:
        """Give the plain text that the command prints.

        Parameters
        ----------
        rows : int or None, default 50
            Tables stop after this many rows, or never for `None`.
        digits : int, optional
            Results are then decimals, proved to within one unit of their last digit.

        Returns
        -------
        str

        Examples
        --------
        >>> import exactmdp as em
        >>> print(em.solve(em.examples.repair(), em.Discounted("9/10")).to_text())
        Maximal discounted reward (discount 9/10)
        <BLANKLINE>
        state    action    value    decimal
        -------  --------  -------  ---------
        good     wait      500/23   21.7391
        belt     wait      408/23   17.7391
        engine   repair    220/23   9.56522
        """
        return _printer.render(self._shown, "text", rows, digits)

    def to_markdown(self, rows: int | None = MAX_ROWS, *, digits: int | None = None) -> str:
        """Give Markdown, with mathematics between dollar signs.

        Parameters
        ----------
        rows : int or None, default 50
            Tables stop after this many rows, or never for `None`.
        digits : int, optional
            Results are then decimals, proved to within one unit of their last digit.

        Returns
        -------
        str

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().to_markdown().splitlines()[0]
        '### Markov chain with 2 states, 4 transitions'
        """
        return _printer.render(self._shown, "markdown", rows, digits)

    def to_latex(self, rows: int | None = MAX_ROWS, *, digits: int | None = None) -> str:
        """Give LaTeX, ready to paste into a document that loads amsmath.

        Parameters
        ----------
        rows : int or None, default 50
            Tables stop after this many rows, or never for `None`.
        digits : int, optional
            Results are then decimals, proved to within one unit of their last digit.

        Returns
        -------
        str

        Examples
        --------
        >>> import exactmdp as em
        >>> "tabular" in em.examples.weather().to_latex()
        True
        """
        return _printer.render(self._shown, "latex", rows, digits)

    def to_html(self, rows: int | None = MAX_ROWS, *, digits: int | None = None) -> str:
        """Give a fragment of HTML, with MathML.

        Parameters
        ----------
        rows : int or None, default 50
            Tables stop after this many rows, or never for `None`.
        digits : int, optional
            Results are then decimals, proved to within one unit of their last digit.

        Returns
        -------
        str

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().to_html().splitlines()[0]
        '<h3>Markov chain with 2 states, 4 transitions</h3>'
        """
        return _printer.render(self._shown, "html", rows, digits)

    def to_json(self, *, digits: int | None = None) -> Json:
        """Give the data that the command prints with ``--json``.

        Parameters
        ----------
        digits : int, optional
            Results are then decimals, proved to within one unit of their last digit.

        Returns
        -------
        dict
            Each exact value is a whole string in sympy's notation.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.solve(em.examples.repair(), em.Discounted("9/10")).to_json()["values"]
        {'good': '500/23', 'belt': '408/23', 'engine': '220/23'}
        """
        return _printer.to_json(self._shown, digits)

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_latex_(self) -> str:
        return self.to_latex()


class Facade[Record](Displayed):
    """A result as users see it, in sympy and by name, over a record in FLINT and by index."""

    _record: Record

    def __init__(self, record: Record) -> None:
        vars(self)["_record"] = record

    @property
    def _shown(self) -> object:
        return self._record

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._record,)


def record_of[Record](result: Facade[Record]) -> Record:
    if not isinstance(result, Facade):
        raise ExactMDPError(f"expected a result, such as that of solve(), not {quoted(result)}")
    return result._record
