"""Every public name has a numpydoc docstring, precise types, and an example that runs."""

import ast
import doctest
import functools
import inspect
import re
import typing

import pytest
from matplotlib import pyplot

import exactmdp as em
from exactmdp import testing

MODULES = [em, em.examples, em.interop, em.learning, em.plot, testing]
TOP = {
    f"{module.__name__}.{name}": item
    for module in MODULES
    for name in module.__all__
    if callable(item := getattr(module, name))
}
CLASSES = {name: item for name, item in TOP.items() if inspect.isclass(item)}


def own_members(kind):
    return {
        name: member
        for base in reversed(kind.__mro__)
        if base.__module__.startswith("exactmdp")
        for name, member in vars(base).items()
        if not name.startswith("_")
    }


def is_for_users(kind):
    """A criterion's methods are for the engine, and a learner's are for users to write."""
    return not issubclass(kind, em.Criterion) and kind is not em.learning.Learner


METHODS = {
    method.__qualname__: method
    for kind in filter(is_for_users, CLASSES.values())
    for name in own_members(kind)
    if inspect.isfunction(method := getattr(kind, name))
}
CALLABLES = TOP | METHODS


@pytest.mark.filterwarnings("ignore::exactmdp.RepairWarning")
@pytest.mark.parametrize("name", ["exactmdp", *CALLABLES])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(CALLABLES.get(name, em).__doc__, {}, name, "", 0)
    failed, tried = doctest.DocTestRunner().run(example)
    pyplot.close("all")
    assert tried > 1 and not failed


@pytest.mark.parametrize("name", CALLABLES)
def test_parameters_and_results_are_described_and_typed(name):
    item = CALLABLES[name]
    if name in CLASSES and "Parameters\n" not in item.__doc__:
        return  # a result, which users do not make
    text, signature = inspect.getdoc(item), inspect.signature(item)
    section = text.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    described = re.findall(r"\w+", " ".join(re.findall(r"^(\S[^:\n]*)", section, re.MULTILINE)))
    assert sorted(described) == sorted(signature.parameters.keys() - {"self"})
    gives = inspect.isfunction(item) and signature.return_annotation is not None
    assert not gives or "Returns\n" in text or item is em.time_limit
    assert not re.search(r"\bAny\b", str(signature))
    assert typing.get_type_hints(item).keys() >= item.__annotations__.keys()


@pytest.mark.parametrize("name", CLASSES)
def test_attributes_are_described_and_typed(name):
    kind = CLASSES[name]
    for attribute, member in own_members(kind).items():
        if isinstance(member, property | functools.cached_property) or inspect.isfunction(member):
            getter = getattr(member, "fget", None) or getattr(member, "func", member)
            inherited = (getattr(base, attribute, None) for base in kind.__mro__)
            assert any(other is not None and other.__doc__ for other in inherited), attribute
            assert not re.search(r"\bAny\b", str(inspect.signature(getter))), attribute
    body = ast.parse(inspect.getsource(kind)).body[0].body
    for line, following in zip(body, [*body[1:], None]):
        if isinstance(line, ast.AnnAssign) and not line.target.id.startswith("_"):
            assert isinstance(following, ast.Expr) or hasattr(em.Criterion, line.target.id)
            assert "Any" not in ast.unparse(line.annotation)
