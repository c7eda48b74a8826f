"""Reading a file's text, within the limit on size."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from exactmdp.errors import ExactMDPError, TooLargeError, quoted
from exactmdp.typing import PathLike

MAX_FILE_BYTES = 500_000_000


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ExactMDPError(f"expected the path of a file, not {quoted(path)}")
    return Path(path)


@dataclass(frozen=True)
class Snapshot:
    """A file as it was when it was opened, which can be read again after it has changed."""

    path: Path
    data: bytes

    @property
    def suffix(self) -> str:
        return self.path.suffix


type Readable = Path | Snapshot


def read_bytes(path: Readable) -> bytes:
    if isinstance(path, Snapshot):
        return path.data
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
            # A pipe has no size, so it is read in blocks until it passes the limit.
            blocks = iter(partial(file.read, 10**6), b"")
            data = b"" if too_large else b"".join(islice(blocks, MAX_FILE_BYTES // 10**6 + 1))
    except (OSError, ValueError) as error:
        raise ExactMDPError(
            f"cannot be read: {getattr(error, 'strerror', None) or error}"
        ) from None
    if too_large or len(data) > MAX_FILE_BYTES:
        raise TooLargeError(f"the file is past the limit of {MAX_FILE_BYTES // 10**6} MB")
    return data


def read_text(path: Readable) -> str:
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ExactMDPError(f"line {line}: the text is not UTF-8; save the file as UTF-8") from None
    if "\0" in text:
        raise ExactMDPError("the text is not UTF-8; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_file(path: Path, content: str | bytes) -> None:
    """Replace the file in one step, so that it is never seen half written."""
    target = Path(os.path.realpath(path))
    if os.path.lexists(target) and not os.path.isfile(target):
        raise ExactMDPError("cannot be written: it is not a plain file")
    scratch = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
        if target.is_file():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise ExactMDPError(f"cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()
