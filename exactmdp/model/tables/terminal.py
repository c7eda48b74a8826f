"""States that a table names but gives no row, which must be declared terminal."""

import difflib
import shlex
from collections.abc import Collection, Iterable

from exactmdp.errors import ExactMDPError, listed, quoted
from exactmdp.model.draft import Draft
from exactmdp.model.tables.labels import respelled

_MOST_NAMED = 30


def declare_terminal(draft: Draft, given: Collection[str], entered: Collection[str]) -> None:
    """The user's names may be spelled a little differently from the table's."""
    known = dict.fromkeys([*draft.table, *entered])
    spellings = respelled([name for name in given if name not in known], known) if given else {}
    ended = dict.fromkeys([*draft.terminal, *(spellings.get(name, name) for name in given)])
    draft.terminal = list(ended)
    for state in entered:
        if state in ended:
            draft.table.setdefault(state, {})


def refuse_rowless(draft: Draft, entered: Iterable[str], kind: str, line: int) -> None:
    """`kind` says how the table names the `entered` states."""
    ended = set(draft.terminal)
    if not ended.issubset(draft.table):
        return  # a misspelt terminal state is the better thing to report
    rowless = [s for s in dict.fromkeys([*entered, *draft.table]) if not draft.table.get(s)]
    if rowless := [state for state in rowless if state not in ended]:
        many, shown = len(rowless) > 1, rowless[:_MOST_NAMED]
        option = ",".join(
            f'"{name}"' if "," in name else name for name in [*draft.terminal, *shown]
        )
        others = [state for state in draft.table if state not in rowless][:20_000]
        near = difflib.get_close_matches(rowless[0][:200], others, n=1, cutoff=0.7)
        raise ExactMDPError(
            f"line {line}: the {kind}{'s' * many} {listed(map(quoted, rowless), _MOST_NAMED)} "
            f"{'have' if many else 'has'} no row of transitions. If the process ends there, give "
            f"--terminal {shlex.quote(option)} (in Python, terminal=); otherwise add the "
            f"row{'s' * many}, or remove what is no state"
            + f", or head a reward as 'reward:{rowless[0]}'" * (kind == "column")
            + (f". For {quoted(rowless[0])}, did you mean {near[0]!r}?" if near else "")
        )
