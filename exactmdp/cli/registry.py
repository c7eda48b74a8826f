"""The group of subcommands, and how one is added."""

from collections.abc import Callable
from typing import Any

import click

from exactmdp.cli.options import TIME_LIMIT, Decorator, together
from exactmdp.cli.worker import Action, perform


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="exactmdp")
def group() -> None:
    """Exact answers about finite Markov decision processes."""


def command(*options: Decorator) -> Callable[[Action], Action]:
    """Every subcommand takes a time limit."""

    def register(action: Action) -> Action:
        def callback(**given: Any) -> int:
            return perform(action, given).deliver()

        declared = together(*options, TIME_LIMIT)(callback)
        group.command(action.__name__, help=action.__doc__)(declared)
        return action

    return register
