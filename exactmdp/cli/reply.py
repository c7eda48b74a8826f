"""What a command has to say and to write. Only the command's own process delivers it."""

from dataclasses import dataclass, field
from pathlib import Path

import click

from exactmdp.cli.terminal import erase_progress
from exactmdp.errors import located
from exactmdp.formats.files import write_file


@dataclass(frozen=True)
class Reply:
    text: str = ""
    status: int = 0
    files: dict[Path, str | bytes] = field(default_factory=dict)

    def deliver(self) -> int:
        erase_progress()
        for path, content in self.files.items():
            with located(str(path)):
                write_file(path, content)
        if self.text:
            click.echo(self.text)
        return self.status
