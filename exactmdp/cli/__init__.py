"""The `exactmdp` command: arguments in, a call, a printer out.

`commands`, `studies` and `writers` define the subcommands from the shared `options`. Each reads a
`Request` and gives a `Reply`; under a time limit, `worker` runs it in a process that can be
stopped.
"""

import gc
import io
import signal
import sys
from collections.abc import Sequence

import click

from exactmdp.cli import commands, studies, writers  # noqa: F401  (they add the subcommands)
from exactmdp.cli.registry import group
from exactmdp.errors import ExactMDPError

BAD_INPUT = 2


def run(arguments: Sequence[str]) -> int:
    """Run one command line and give its exit status."""
    try:
        status = group.main(list(arguments), "exactmdp", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except ExactMDPError as error:
        click.echo(f"Error: {error}", err=True)
        return BAD_INPUT
    return status if isinstance(status, int) else 0


def main() -> None:
    # FLINT does not return to Python during a long call, so only the default handler stops it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.set_int_max_str_digits(0)
    for stream in (sys.stdout, sys.stderr):  # Windows would encode redirected text as cp1252
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.freeze()  # or the collector would go through all that was imported, time and again
    gc.set_threshold(20_000)
    status = run(sys.argv[1:])
    gc.freeze()  # and once more on the way out
    sys.exit(status)
