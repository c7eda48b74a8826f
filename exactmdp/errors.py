"""What exactmdp raises and warns, and the wording that its messages share."""

import difflib
import importlib.util
import inspect
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, takewhile


class ExactMDPError(ValueError):
    """A refusal: the input is wrong, or the question has no answer that can be given.

    Every error that exactmdp raises on purpose is one, and its message names the way out.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.MarkovChain([["1/2", "1/3"], [0, 1]])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    exactmdp.errors.ExactMDPError: state 0: the probabilities sum to 5/6, not 1; ...
    """


class TooLargeError(ExactMDPError):
    """The job is past a limit of size or time.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.solve(em.examples.repair(), em.FiniteHorizon(10**9))
    Traceback (most recent call last):
    exactmdp.errors.TooLargeError: the horizon is past the limit of 1,000,000 steps
    """


class OutOfTimeError(TooLargeError):
    """The time limit passed.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.solve(em.examples.repair(), em.Average(), time_limit=1e-9)
    Traceback (most recent call last):
    exactmdp.errors.OutOfTimeError: no answer within the time limit of 1e-09 seconds
    """


class NoOptimumError(ExactMDPError):
    """Going round a loop before the targets lowers the reward without bound.

    Examples
    --------
    >>> import exactmdp as em
    >>> model = em.MDP({0: {"loop": 0, "leave": 1}}, {0: {"loop": -1}}, terminal=[1])
    >>> em.solve(model, em.RewardTo(1), goal="min")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    exactmdp.errors.NoOptimumError: the reward until the targets has no minimum: ...
    """


class InfeasibleError(ExactMDPError):
    """No policy meets the bounds. The message gives the best that can be had.

    Examples
    --------
    >>> import exactmdp as em
    >>> model = em.MDP({"s": {"a": "s"}}, named_rewards={"pay": {"s": 1}, "cost": {"s": 2}})
    >>> try:
    ...     em.solve(model, em.Average(), subject_to=["cost <= 1"])
    ... except em.InfeasibleError as error:
    ...     print(error)
    no policy has cost <= 1; the least cost that can be had is 2
    """


class UnansweredError(ExactMDPError):
    """Some of several properties could not be answered.

    Examples
    --------
    >>> import exactmdp as em
    >>> try:
    ...     em.query(em.examples.repair(), '"a": Pmin=? [F "engine"]; Pmin=? [F "x"]', start="good")
    ... except em.UnansweredError as error:
    ...     error.answers
    {'a': 0}
    """

    answers: dict[str, object]
    """The results of the others, as `query` gives them."""


class UndecidedError(ExactMDPError):
    """Two irrational numbers agree to very many digits, and cannot be proved equal or different.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.MarkovChain([["sin(1)^2", "cos(1)^2"], [0, 1]])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    exactmdp.errors.UndecidedError: state 0: two numbers made of cos(1), sin(1) agree ...
    """


class NotApplicableError(ExactMDPError, AttributeError):
    """The criterion, or this kind of result, has no such thing.

    It is an `AttributeError` too, so `hasattr(result, "bias")` works.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.solve(em.examples.repair(), em.Total()).bias
    Traceback (most recent call last):
    exactmdp.errors.NotApplicableError: the total reward has no bias; ask for values
    """


class UnknownNameError(ExactMDPError, KeyError):
    """A result was asked for a state or a parameter that it lacks. It is a `KeyError` too.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.solve(em.examples.repair(), em.Average()).gain["god"]
    Traceback (most recent call last):
    exactmdp.errors.UnknownNameError: unknown state 'god'; did you mean 'good'?
    """

    __str__ = ExactMDPError.__str__


class RepairWarning(UserWarning):
    """Rounded probabilities were adjusted so that their row sums to exactly 1.

    Examples
    --------
    >>> import exactmdp as em
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=em.RepairWarning):
    ...     em.MarkovChain([["0.3333333333", "0.6666666666"], [0, 1]]).transition_matrix()[0]
    1/3
    """


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of any refusal raised inside."""
    try:
        yield
    except ExactMDPError as error:
        if not place:
            raise
        raise type(error)(f"{place}: {error}") from None


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn at the user's own line, however deep in the package the cause is found."""
    modules = (
        frame.f_globals.get("__name__", "")
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    )
    inside = takewhile(lambda name: name.partition(".")[0] in (__package__, "contextlib"), modules)
    warnings.warn(message, category, stacklevel=1 + len([*inside]))


def quoted(value: object, width: int = 60) -> str:
    """The user's own value, cut to a length that suits a message."""
    try:
        text = " ".join(map(str.strip, repr(value).split("\n")))
    except ValueError:  # Python refuses to print integers of over 4,300 digits
        return "a very long number"
    return text if len(text) <= width else f"{text[: width - 12]}...{text[-9:]}"


def listed(items: Iterable[object], most: int = 8) -> str:
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def unknown_name(kind: str, name: object, known: Iterable[object]) -> str:
    """A message for a name that is not among `known`, offering the nearest one."""
    candidates = list(islice(known, 20_000))
    by_text = {str(candidate).casefold(): candidate for candidate in candidates}
    nearest = difflib.get_close_matches(str(name).casefold()[:200], by_text, n=1)
    if nearest:
        hint = f"did you mean {quoted(by_text[nearest[0]])}?"
    elif candidates:
        hint = f"choose from {listed(candidates)}"
    else:
        hint = "there are none"
    return f"unknown {kind} {quoted(name)}; {hint}"


def require_package(name: str, extra: str = "") -> None:
    if importlib.util.find_spec(name) is None:
        also = f" (it is in exactmdp's {extra} extra)" if extra else ""
        raise ExactMDPError(f"this needs {name}{also}; install it with: pip install {name}")
