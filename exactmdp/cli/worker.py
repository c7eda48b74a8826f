"""Running a command's work, in a process of its own if it has a time limit.

FLINT holds the interpreter throughout a call, so no signal or thread can stop it; a process can be
killed. The worker only computes a reply, so killing it leaves no file half written.
"""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Any
lazy import faulthandler
lazy import multiprocessing
lazy import traceback

from exactmdp.cli.reply import Reply
from exactmdp.cli.request import Request
from exactmdp.cli.terminal import erase_progress, progress_line
from exactmdp.errors import ExactMDPError, RepairWarning, TooLargeError
from exactmdp.progress import out_of_time, time_limit

type Action = Callable[[Request], Reply]

START_METHOD = "fork" if sys.platform == "linux" and hasattr(os, "fork") else "spawn"
_GRACE_SECONDS = 0.2
"""For the worker to notice the limit itself, which gives a message with better advice."""
_LONGEST_SECONDS = 2_000_000  # what the system's timers can hold
_OUT_OF_MEMORY = "out of memory; give parameters values, or use a smaller model"


def perform(action: Action, options: dict[str, Any]) -> Reply:
    seconds = options["time_limit"]
    if seconds is None or not seconds <= _LONGEST_SECONDS:
        return _reply(action, options)

    context: Any = multiprocessing.get_context(START_METHOD)
    ours, theirs = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(action, options, theirs), daemon=True)
    worker.start()
    theirs.close()
    try:
        if not ours.poll(seconds + _GRACE_SECONDS):
            raise out_of_time(seconds)
        outcome: Reply | Exception = ours.recv()
    except EOFError, OSError:  # FLINT aborts when it cannot allocate
        raise TooLargeError(
            f"the work stopped without an answer, probably {_OUT_OF_MEMORY}"
        ) from None
    finally:
        worker.kill()
        ours.close()
        erase_progress()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _reply(action: Action, options: dict[str, Any]) -> Reply:
    try:
        with warnings.catch_warnings(), progress_line(), time_limit(options["time_limit"]):
            warnings.simplefilter("ignore", RepairWarning)  # the output has it as a note
            return action(Request(options))
    except MemoryError:
        raise TooLargeError(_OUT_OF_MEMORY) from None


def _work(action: Action, options: dict[str, Any], connection: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.set_int_max_str_digits(0)
    with open(os.devnull, "w") as nowhere:
        # If the command itself is killed, nobody else would stop the worker.
        faulthandler.dump_traceback_later(options["time_limit"] + 2, exit=True, file=nowhere)
        outcome: Reply | Exception
        try:
            outcome = _reply(action, options)
        except ExactMDPError as error:
            outcome = error
        except Exception:
            outcome = RuntimeError(traceback.format_exc())
        faulthandler.cancel_dump_traceback_later()
    connection.send(outcome)
