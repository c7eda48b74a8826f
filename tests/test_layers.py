"""The rules of docs/architecture.md, checked on the source."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import exactmdp as em

PACKAGE = Path(__file__).parent.parent / "exactmdp"
LAYERS = [
    *("errors", "progress", "typing", "algebra", "arrays", "linear", "markov", "model"),
    *(
        "documents",
        "solvers",
        "criteria",
        "problem",
        "parametric",
        "tradeoffs",
        "analysis",
        "statespace",
    ),
    *("properties", "formats", "querying", "verification", "simulation", "presentation"),
    *("examples", "interop", "learning", "plot", "testing", "cli", "__main__", "__init__"),
]
NAMED_TUPLE_METHODS = {"_asdict", "_replace"}


@cache
def modules():
    """Each module's nodes, by a name such as `model.mdp` or `model.__init__`."""
    return {
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts): list(
            ast.walk(ast.parse(path.read_text("utf-8")))
        )
        for path in PACKAGE.rglob("*.py")
    }


def imports(module):
    """The package's modules that it imports anywhere, and the name that it takes from each."""
    for node in modules()[module]:
        assert not isinstance(node, ast.Import) or "exactmdp" not in ast.unparse(node), module
        if isinstance(node, ast.ImportFrom):
            assert not node.level, module
            top, *source = node.module.split(".")
            for alias in node.names if top == "exactmdp" else ():
                tries = [[*source, alias.name], [*source, alias.name, "__init__"], source]
                names = (".".join(parts) for parts in [*tries, [*source, "__init__"]])
                yield next(name for name in names if name in modules()), alias.name


def layer(module):
    return LAYERS.index(module.split(".")[0])


def test_each_layer_imports_only_those_before_it():
    upward = [(a, b) for a in modules() for b, _ in imports(a) if layer(b) > layer(a)]
    assert upward == []


def test_there_is_no_import_cycle():
    graph = {module: {other for other, _ in imports(module)} for module in modules()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 150


def is_private(name):
    return name.startswith("_") and not name.startswith("__") and name not in NAMED_TUPLE_METHODS


def test_no_module_reads_another_s_private_names():
    def defined(nodes):
        stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        names = {getattr(node, "attr", None) or getattr(node, "id", None) for node in stored}
        return names | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}

    found, ours = [], set().union(*map(defined, modules().values()))
    for module, nodes in modules().items():
        others = ours - defined(nodes)
        found += [(module, name) for _, name in imports(module) if is_private(name)]
        found += [
            (module, node.attr)
            for node in nodes
            if isinstance(node, ast.Attribute)
            and is_private(node.attr)
            and node.attr in others
            and ast.unparse(node.value) not in ("self", "cls", "super()")
        ]
    assert found == []


def test_only_the_criteria_know_which_one_they_are():
    def kinds(base):
        return {name for kind in base.__subclasses__() for name in (kind.__name__, *kinds(kind))}

    def compared(node):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
            return node.args[1:]
        if isinstance(node, ast.Compare):
            return [side for side in (node.left, *node.comparators) if isinstance(side, ast.Name)]
        return [node.cls] if isinstance(node, ast.MatchClass) else []

    criteria = kinds(em.Criterion)
    assert {"Blackwell", "TimeTo"} < criteria
    asking = [
        (module, name.id)
        for module, nodes in modules().items()
        if not module.startswith("criteria.")
        for node in nodes
        for part in compared(node)
        for name in ast.walk(part)
        if isinstance(name, ast.Name) and name.id in criteria
    ]
    assert asking == []


def test_presentation_takes_only_records_from_the_solving_layers():
    solving = ("linear", "solvers", "criteria", "parametric", "tradeoffs", "analysis", "progress")
    accessors = {"study_of", "worst_pair"}
    taken = [
        (module, name)
        for module in modules()
        if module.startswith("presentation.")
        for other, name in imports(module)
        if other.startswith(solving) and name not in accessors
        if name.islower() or other.startswith(("criteria", "linear"))
    ]
    assert taken == []
