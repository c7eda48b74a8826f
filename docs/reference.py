"""Build the API reference from the docstrings, with pdoc, into docs/reference."""

import inspect
from pathlib import Path

import pdoc

import exactmdp as em

EXPORTED = [item for name in em.__all__ if inspect.isclass(item := getattr(em, name))]

# pdoc leaves out what a class inherits from one that is not exported.
for kind in EXPORTED:
    for base in kind.__mro__:
        if base.__module__.startswith("exactmdp") and base not in EXPORTED:
            for name in (name for name in vars(base) if not name.startswith("_")):
                setattr(kind, name, inspect.getattr_static(kind, name))

package = pdoc.doc.Module.from_name("exactmdp")
for kind in EXPORTED:
    for name, member in package.members[kind.__name__].members.items():
        # A criterion's methods are for the engine, and results are not made by users.
        is_hook = hasattr(em.Criterion, name) and issubclass(kind, em.Criterion)
        if "Parameters\n" not in kind.__doc__ if name == "__init__" else is_hook:
            member.docstring = "@private"

pdoc.render.configure(docformat="numpy", show_source=False)
# The other public modules are in the package's __all__, where pdoc finds them.
pdoc.pdoc("exactmdp", "exactmdp.testing", output_directory=Path(__file__).parent / "reference")
