import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "exactmdp"
LAYERS = [
    *("errors", "progress", "algebra", "structure", "model", "criteria", "parametric", "solving"),
    *("formats", "prism", "verification", "presentation", "pictures"),
    *("interop", "learning", "plot", "testing", "cli", "__main__", "__init__"),
]
UPWARD = {("model/display.py", "presentation"), ("formats/loading.py", "prism")}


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
