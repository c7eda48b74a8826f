"""The model, criterion and policy that one command's options describe."""

import json
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property, reduce
from operator import methodcaller
from pathlib import Path
from typing import Any

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.parsing import NAME, parse_comparisons
from exactmdp.algebra.text.printing import exact_text, short_text
from exactmdp.cli.arguments import assignments, read_policy_option, read_values_option, split_list
from exactmdp.cli.reply import Reply
from exactmdp.criteria.average import Average
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.blackwell import Blackwell
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.reach import Reach
from exactmdp.criteria.reward_to import RewardTo
from exactmdp.criteria.shared.discounts import factor_of_rate, read_discount
from exactmdp.criteria.time_to import TimeTo
from exactmdp.criteria.total import Total
from exactmdp.errors import ExactMDPError, unknown_name
from exactmdp.formats.assignments import Assignment, read_q_file
from exactmdp.formats.loading import open_model, snapshot
from exactmdp.formats.settings import Settings
from exactmdp.model.building import refuse_rate_as_discount
from exactmdp.model.definition import Definition
from exactmdp.model.display import MAX_ROWS
from exactmdp.model.distributions import checked_substitution
from exactmdp.model.mdp import MDP, any_definition_of, changed
from exactmdp.model.ranges import Ranges, read_ranges
from exactmdp.presentation.pictures.figures import rendered
from exactmdp.presentation.printer import render, to_json
from exactmdp.typing import Goal, Labels, Positions

PLOT_ENDINGS = (".svg", ".png", ".pdf")
_CRITERIA: dict[str, Callable[[Any], Criterion]] = {
    "horizon": FiniteHorizon,
    "total": lambda _: Total(),
    "average": lambda _: Average(),
    "blackwell": lambda _: Blackwell(),
    "n_discount": Blackwell,
    "reach": lambda texts: Reach(split_list(texts)),
    "time_to": lambda texts: TimeTo(split_list(texts)),
    "reward_to": lambda texts: RewardTo(split_list(texts)),
}


class Request:
    """One command's options."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options

    def __getitem__(self, name: str) -> Any:
        return self.options.get(name)

    @cached_property
    def _stated_discount(self) -> Any:
        """As written, or as the factor of a rate; `None` if neither option is given."""
        written, rate = self["discount"], self["discount_rate"]
        if written is not None and rate is not None:
            raise ExactMDPError("give --discount or --discount-rate, not both")
        if rate is not None:
            return factor_of_rate(rate, zero_allowed=True)
        refuse_rate_as_discount(self.values.get(written))
        return written

    @cached_property
    def _stated_criterion(self) -> str | None:
        """The option that names it."""
        given = [
            name for name in _CRITERIA if self[name] not in (None, ()) and self[name] is not False
        ]
        if self._stated_discount is not None and given != ["horizon"]:
            given.insert(0, "discount" if self["discount_rate"] is None else "discount_rate")
        if len(given) > 1:
            shown = " and ".join(f"--{name.replace('_', '-')}" for name in given)
            raise ExactMDPError(f"{shown} are different criteria; choose one")
        if self["terminal_rewards"] and given != ["horizon"]:
            raise ExactMDPError("--terminal-rewards needs --horizon")
        return given[0] if given else None

    @property
    def criterion(self) -> Criterion:
        return self.criterion_for(self.model)

    @property
    def has_criterion(self) -> bool:
        return self._stated_criterion is not None

    def criterion_for(self, model: MDP) -> Criterion:
        """The file's discount applies unless the options give another."""
        stated, definition = self._stated_criterion, any_definition_of(model)
        discount: Any = (
            definition.discount if self._stated_discount is None else self._stated_discount
        )
        rate = self["discount_rate"]
        if definition.is_continuous and rate is not None and discount != 1:
            if stated != "horizon":
                return Discounted(rate=rate)
            discount = f"exp(-({exact_text(read_scalar(rate, {}))}))"
        if stated == "horizon":
            return FiniteHorizon(self[stated], 1 if discount is None else discount, self._final)
        if stated in _CRITERIA:
            return _CRITERIA[stated](self[stated])
        if discount is None:
            raise ExactMDPError(
                "say what to compute: --discount X, --horizon N, --total, --average, --blackwell, "
                "--reach A,B, --time-to A,B or --reward-to A,B"
            )
        factor = checked_substitution(read_discount(discount, True), definition.fixed)
        return Total() if factor == 1 else Discounted(discount)

    @cached_property
    def _final(self) -> dict[str, str]:
        return assignments(self["terminal_rewards"] or (), "--terminal-rewards")

    @property
    def goal(self) -> Goal | None:
        if self["minimise"] and self["maximise"]:
            raise ExactMDPError("give --min or --max, not both")
        return "min" if self["minimise"] else "max" if self["maximise"] else None

    @cached_property
    def _given(self) -> dict[str, Assignment]:
        """What the options give for each state, perhaps from files."""
        policies = {
            name: read_policy_option(self[name]) for name in ("policy", "start_policy", "versus")
        }
        if self["policy_as"] and not any(isinstance(p.items, list) for p in policies.values()):
            raise ExactMDPError("--policy-as is for a policy that is a list of actions")
        return {
            **policies,
            "given": read_values_option(self["given"]),
            "given_bias": read_values_option(self["given_bias"], "bias"),
            "given_q": read_q_file(Path(self["given_q"])) if self["given_q"] else Assignment(None),
        }

    def _policy(self, name: str) -> Any:
        items, meaning = self._given[name].items, self["policy_as"]
        if meaning is None or not isinstance(items, list):
            return items
        return Positions(items) if meaning == "positions" else Labels(items)

    @property
    def policy(self) -> Any:
        return self._policy("policy")

    @property
    def start_policy(self) -> Any:
        return self._policy("start_policy")

    @property
    def versus(self) -> Any:
        return self._policy("versus")

    @cached_property
    def ranges(self) -> Ranges:
        return read_ranges(assignments(self["ranges"] or (), "--range"))

    def given(self, name: str) -> Any:
        """The numbers that an option of `check` gives."""
        return self._given[name].items

    @cached_property
    def values(self) -> dict[str, str]:
        return assignments(self["values"] or (), "--set")

    @cached_property
    def names_elsewhere(self) -> set[str]:
        """The parameters of the criterion and the policy."""
        policy = self._given["policy"].items
        steps = policy if isinstance(policy, list) else [policy]
        rows = [row for step in steps if isinstance(step, dict) for row in step.values()]
        weights = " ".join(str(w) for row in rows if isinstance(row, dict) for w in row.values())
        weights += " " + " ".join(filter(None, [self["power"], *(self["at"] or ())]))
        for option in ("subject_to", "goals", "mentioned"):
            weights += " " + " ".join(self[option] or ())
        discount: Any = 1 if self._stated_discount is None else self._stated_discount
        stated = FiniteHorizon(0, discount, self._final).scalars()
        if self._stated_criterion in _CRITERIA:
            stated += _CRITERIA[self._stated_criterion](self[self._stated_criterion]).scalars()
        return {*parameters_in(stated), *NAME.findall(weights)}

    def settings(self, values: dict[str, Any], free: list[str]) -> Settings:
        options = {
            name: self[name] for name in ("start", "counts", "sheet", "rewards", "max_states")
        }
        terminal = split_list(self["terminal"])
        return Settings.of(
            values,
            free,
            elsewhere=self.names_elsewhere,
            terminal=terminal,
            ranges=self.ranges,
            **options,
        )

    def loaded(self, values: dict[str, Any], free: list[str]) -> MDP:
        model = any_definition_of(
            opened := open_model(snapshot(self["model"]), self.settings(values, free))
        )
        known = {*model.all_parameters, *model.fixed, *self.names_elsewhere}
        for condition in self["assume"]:
            sides = (
                side for left, _, right in parse_comparisons(condition) for side in (left, right)
            )
            for name in set(parameters_in(sides)) - known:
                raise ExactMDPError(f"--assume: {unknown_name('parameter', name, sorted(known))}")
        opened = opened.assuming(*self["assume"]) if self["assume"] else opened
        return changed(opened, methodcaller("noting", *self._notes(model)))

    def _notes(self, model: Definition) -> Iterator[str]:
        """On what was given and plays no part."""
        for given in self._given.values():
            yield from given.notes
        discount = model.discount
        if discount not in (None, 1) and self._stated_criterion in _CRITERIA.keys() - {"horizon"}:
            yield f"The file's discount of {short_text(discount)} plays no part in this criterion."
        if self["start"] is not None and self["ignores_start"]:
            yield "The start plays no part here: every state is treated alike."

    def output(self, name: str, endings: Collection[str] = ()) -> Path:
        """The file that an option names, once it is sure to replace no input."""
        path: Path = self[name]
        target = os.path.realpath(path)  # as it will be written, even through a missing folder
        inputs = [
            *map(self.options.get, ("model", "points", *self._given)),
            *(self["compared"] or ()),
        ]
        for source in filter(None, inputs):
            if (
                os.path.exists(source)
                and os.path.exists(target)
                and os.path.samefile(source, target)
            ):
                raise ExactMDPError(
                    f"{path}: writing it would replace the input {source}; choose another name"
                )
        if endings and path.suffix.lower() not in endings:
            raise ExactMDPError(f"{path}: the name must end in {' or '.join(endings)}")
        return path

    def with_plot(self, reply: Reply, draw: Callable[..., object]) -> Reply:
        """With the picture that --plot asks for."""
        if self["plot"] is None:
            return reply
        path = self.output("plot", PLOT_ENDINGS)
        picture = rendered(lambda ax: draw(ax=ax), path.suffix.lower()[1:])
        return replace(reply, files={**reply.files, path: picture})

    def without_start(self) -> Request:
        """For a command whose answer does not depend on where the process starts."""
        return Request(self.options | {"ignores_start": True})

    @cached_property
    def model(self) -> MDP:
        return self.loaded(self.values, split_list(self["free"]))

    @property
    def rows(self) -> int | None:
        return None if self["all_rows"] else MAX_ROWS

    def show(self, *subjects: Any) -> Reply:
        styles = [name for name in ("as_json", "latex", "markdown") if self[name]]
        if len(styles) > 1:
            raise ExactMDPError("choose one of --json, --latex and --markdown")
        if self["as_json"]:
            text = json.dumps(
                reduce(dict.__or__, (to_json(s, self["digits"]) for s in subjects)), indent=2
            )
        else:
            style, rows = styles[0] if styles else "text", self.rows
            text = "\n\n".join(render(subject, style, rows, self["digits"]) for subject in subjects)
        return Reply(text)
