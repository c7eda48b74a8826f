"""Build the API reference from the docstrings, with pdoc, into docs/reference."""

from pathlib import Path

import pdoc

pdoc.render.configure(docformat="numpy", show_source=False)
# The other public modules are in the package's __all__, where pdoc finds them.
pdoc.pdoc("exactmdp", "exactmdp.testing", output_directory=Path(__file__).parent / "reference")
