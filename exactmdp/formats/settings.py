"""The options with which a file is read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import Symbols, read_name
from exactmdp.algebra.text.parsing import NAME
from exactmdp.errors import ExactMDPError, quoted, unknown_name
from exactmdp.model.parameters import by_name, one_or_many, read_values
from exactmdp.model.ranges import Ranges
from exactmdp.statespace.overrides import Overrides
from exactmdp.statespace.syntax import Program

_SCOPES = {"sheet": "workbooks", "counts": "tables", "terminal": "files that list their states"}


@dataclass(frozen=True)
class Settings(Overrides):
    """The arguments of `load`; and the last three, for the command and `query`."""

    terminal: Collection[Any] = ()
    start: Any = None
    counts: bool = False
    sheet: str | None = None
    rewards: Any = None
    ranges: Ranges = field(default_factory=dict)
    elsewhere: Collection[str] = ()
    """Names that a criterion or a policy uses, which may be set though the file lacks them."""
    only_rewards: Collection[str | int] | None = None
    """If not all are needed: the names, or positions from 1, of the rewards that are."""

    asked: tuple[Program, Overrides] | None = None
    """If the model is read only for some properties: those, and the values of their constants."""

    @classmethod
    def of(cls, values: Any, free: Any, **options: Any) -> Settings:
        if not isinstance(values, Mapping | None):
            raise ExactMDPError(
                f"give values as a mapping such as {{'p': '1/2'}}, not {quoted(values)}"
            )
        symbols: Symbols = {}
        given = by_name(values or {})
        freed = [read_name(key, symbols) for key in one_or_many(free)]
        if both := set(freed).intersection(given):
            raise ExactMDPError(f"{both.pop()} is both set and freed; choose one")
        return cls(given, freed, symbols, **options)

    @property
    def names_in_rewards(self) -> set[str]:
        """The rewards, and the parameters, that the choice of a reward may mention."""
        written = "" if self.rewards is None else str(self.rewards).strip()
        return {written, *NAME.findall(written)} - {""}

    def outside(self, known: Collection[str]) -> dict[str, Scalar]:
        """The values that are for a criterion or a policy, not for the file."""
        return read_values({n: v for n, v in self.values.items() if n not in known}, {})

    def check_names(self, parameters: Collection[str], rewards: Collection[str]) -> None:
        weights = filter(NAME.fullmatch, self.names_in_rewards.difference(rewards))
        known = {*parameters, *self.elsewhere, *weights}
        for name in [*self.values, *self.free, *self.ranges]:
            if name not in known:
                raise ExactMDPError(unknown_name("parameter", name, sorted(known)))

    def refuse_options(self, allowed: Collection[str]) -> None:
        """Those of `sheet`, `counts` and `terminal` that a file has no use for."""
        for option, files in _SCOPES.items():
            if option not in allowed and getattr(self, option) not in (None, False, (), []):
                raise ExactMDPError(f"--{option} (or {option}=) is only for {files}; leave it out")
