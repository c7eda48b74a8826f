import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "exactmdp"
LAYERS = [
    *(
        "errors",
        "progress",
        "algebra",
        "arrays",
        "linear",
        "markov",
        "model",
        "solvers",
        "criteria",
    ),
    *("problem", "parametric", "analysis", "statespace", "properties", "formats", "querying"),
    *("verification", "simulation", "documents", "presentation"),
    *("interop", "learning", "plot", "testing", "cli", "__main__", "__init__"),
]
UPWARD = {
    ("algebra/real/resultants.py", "arrays"),
    *(("model/display.py", "presentation"), ("algebra/real/order.py", "arrays")),
    *(("algebra/text/symbolic.py", "arrays"), ("solvers/policy_iteration.py", "criteria")),
    *(("solvers/backward_induction.py", "criteria"), ("solvers/warm_start.py", "criteria")),
    *((f"statespace/{name}.py", "formats") for name in ("builder", "scope", "system")),
}


def test_each_layer_imports_only_those_above_it():
    upward = set()
    for path in PACKAGE.rglob("*.py"):
        place = path.relative_to(PACKAGE)
        own = LAYERS.index(place.parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("exactmdp."):
                layer = node.module.split(".")[1]
                if LAYERS.index(layer) > own:
                    upward.add((place.as_posix(), layer))
    assert upward == UPWARD
