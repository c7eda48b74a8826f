"""A model as it was written, before any check."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field
from itertools import compress
from typing import Any

from exactmdp.algebra.rationals import ZERO, printed_floats
from exactmdp.errors import (
    ExactMDPError,
    quoted,
)
from exactmdp.model.rewards import is_cost_by_name
from exactmdp.model.rounding import Rounding
from exactmdp.model.timetables import Timetable
from exactmdp.typing import Between


@dataclass(slots=True)
class Earnings:
    """What one of several named rewards pays for a choice, and for each of its branches."""

    reward: Any = 0
    rewards: list[Any] = field(default_factory=list)
    reward_rate: Any = None


@dataclass(slots=True)
class Choice:
    """One action of one state, with its numbers still as the user wrote them.

    `reward` is for the action, and the lists have an item for each branch. In continuous time,
    `probabilities` holds the rates.
    """

    line: int = 0
    reward: Any = 0
    targets: list[Any] = field(default_factory=list)
    probabilities: list[Any] = field(default_factory=list)
    rewards: list[Any] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    others: dict[str, Earnings] | None = None
    """The named rewards other than the default one."""
    reward_rate: Any = None
    duration: Any = None

    def add(self, target: Any, probability: Any, reward: Any = ZERO, line: int = 0) -> None:
        self.targets.append(target)
        self.probabilities.append(probability)
        self.rewards.append(reward)
        self.lines.append(line)

    def all_earnings(self) -> list[Choice | Earnings]:
        return [self, *(self.others or {}).values()]

    def keep(self, marked: list[bool]) -> None:
        """Only the marked branches."""
        for column in (self.targets, self.probabilities, self.rewards, self.lines):
            column[:] = compress(column, marked)


@dataclass
class Draft:
    """A model that has not been checked. Every reader and every constructor fills one."""

    table: dict[Any, dict[Any, Choice]] = field(default_factory=dict)
    terminal: list[Any] = field(default_factory=list)
    assume: list[Any] = field(default_factory=list)
    start: Any = None
    discount: Any = None
    is_cost: bool = False
    labels: dict[str, list[Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    lines: dict[Any, int] = field(default_factory=dict)
    """The file's lines, by section name and by `("state", name)`."""
    rounding: Rounding = field(default_factory=Rounding)
    names_actions: bool = True
    """False for a chain, whose one action the user never wrote."""
    action_order: tuple[Any, ...] = ()
    about: dict[str, Any] = field(default_factory=dict)
    rewards: dict[str, bool] = field(default_factory=dict)
    """Whether each named reward is a cost. A model with one unnamed reward has none."""
    default_reward: str = ""
    is_continuous: bool = False
    timetable: Timetable = field(default_factory=Timetable)

    def name_rewards(
        self, names: Sequence[str], costs: Sequence[bool] = (), default: int = 0
    ) -> None:
        """`costs` says which are minimised; otherwise their names do."""
        require_reward_names(names)
        self.rewards = dict(zip(names, costs or map(is_cost_by_name, names)))
        self.default_reward, self.is_cost = names[default], self.rewards[names[default]]

    def earnings(self, choice: Choice, name: str | None) -> Choice | Earnings:
        """Where a reward's amounts for the choice are kept, with an item for each branch so far."""
        if name is None or name == self.default_reward:
            return choice
        choice.others = choice.others or {}
        own = choice.others.setdefault(name, Earnings())
        own.rewards += [0] * (len(choice.targets) - len(own.rewards))
        return own

    def choices(self) -> Iterator[Choice]:
        return (choice for actions in self.table.values() for choice in actions.values())

    def rename(self, name_of: Callable[[Any], Any]) -> None:
        """Replace each state and action by another name that stands for it."""
        states = {state: name_of(state) for state in self.table}
        for choice in self.choices():
            choice.targets = [states.get(target, target) for target in choice.targets]
        self.terminal = [states.get(state, state) for state in self.terminal]
        self.lines |= {
            ("state", new): self.lines.get(("state", old), 0) for old, new in states.items()
        }
        self.table = {
            states[state]: {name_of(action): choice for action, choice in actions.items()}
            for state, actions in self.table.items()
        }

    def read_printed_floats(self, others: Iterable[object] = ()) -> dict[str, float]:
        """Let the floats that a file printed mean what they mean in Python, and give them.

        `others` are the file's numbers that the draft does not hold.
        """
        spread = self.start if isinstance(self.start, dict) else {}
        texts = {self.discount, *spread.values(), *others}
        for choice in self.choices():
            texts.update(x for x in choice.probabilities if type(x) is str)
            for own_range in (x for x in choice.probabilities if type(x) is Between):
                texts.update(astuple(own_range))
            for own in choice.all_earnings():
                texts.update(
                    x for x in (own.reward, own.reward_rate, *own.rewards) if type(x) is str
                )
        if floats := printed_floats(texts):

            def meant(written: Any) -> Any:
                if type(written) is Between:
                    return Between(meant(written.low), meant(written.high))
                return floats.get(written, written) if type(written) is str else written

            for choice in self.choices():
                choice.probabilities = [*map(meant, choice.probabilities)]
                for own in choice.all_earnings():
                    amounts = own.reward, own.reward_rate, *own.rewards
                    own.reward, own.reward_rate, *own.rewards = map(meant, amounts)
            spread.update({state: meant(weight) for state, weight in spread.items()})
            self.discount = meant(self.discount)
        return floats

    def add(
        self, state: Any, action: Any, target: Any, probability: Any, reward: Any, line: int = 0
    ) -> Choice:
        try:
            actions = self.table.setdefault(state, {})
            choice = actions.get(action) or actions.setdefault(action, Choice(line))
        except TypeError:
            raise ExactMDPError(
                f"states and actions must be hashable; write tuples in {quoted((state, action))}"
            ) from None
        choice.add(target, probability, reward, line)
        return choice


def require_reward_names(names: Sequence[Any]) -> None:
    if (
        not names
        or len(set(names)) < len(names)
        or not all(type(n) is str and n == n.strip() != "" for n in names)
    ):
        raise ExactMDPError(f"rewards need different names that are text, not {quoted(names)}")
