"""Opening the files that people name. Any of them may be gzipped."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, TextIO

from tenure.core.amounts import GIB, MIB
from tenure.core.refusal import Refusal, invalid
from tenure.formats.sizes import format_size

MAX_BYTES = 512 * MIB
MAX_STREAMED_BYTES = 64 * GIB

Errors = Literal["strict", "replace", "surrogateescape"]

_GZIP_MAGIC = b"\x1f\x8b"


def read_bytes(path: Path | str, limit: int = MAX_BYTES) -> bytes:
    with open_bytes(path, limit) as stream:
        return stream.read()


def read_text(path: Path | str, limit: int = MAX_BYTES, *, errors: Errors = "strict") -> str:
    with open_text(path, limit, errors=errors) as stream:
        return stream.read()


@contextmanager
def open_text(
    path: Path | str,
    limit: int = MAX_STREAMED_BYTES,
    *,
    errors: Errors = "strict",
    progress: Callable[[int], object] | None = None,
) -> Iterator[TextIO]:
    """Stream a UTF-8 file, without its byte order mark and with every line ending as `\\n`.

    `progress` is told how many of the file's bytes on disk have been read so far.
    """
    not_utf8 = invalid(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.")
    with open_bytes(path, limit, progress) as stream:
        # Lenient `errors` are for a stray byte, and would make nonsense of all of this.
        if stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise not_utf8
        try:
            with io.TextIOWrapper(stream, encoding="utf-8-sig", errors=errors) as text:
                yield text
        except UnicodeDecodeError:
            raise not_utf8 from None


class _Metered(io.RawIOBase):
    """Counts what passes, and turns a failed or oversized read into a refusal."""

    def __init__(
        self,
        source: io.BufferedIOBase,
        path: Path | str,
        limit: int,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        self._source = source
        self._path = path
        self._limit = limit
        self._progress = progress
        self._passed = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._source.readinto(buffer)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise invalid(f"{self._path} is a damaged or incomplete gzip file.") from None
        except OSError as error:
            raise _unreadable(self._path, error) from None
        self._passed += size
        if self._passed > self._limit:
            raise invalid(f"{self._path} holds more than the limit of {format_size(self._limit)}.")
        if self._progress:
            self._progress(self._passed)
        return size


@contextmanager
def open_bytes(
    path: Path | str, limit: int, progress: Callable[[int], object] | None = None
) -> Iterator["io.BufferedReader[_Metered]"]:
    with ExitStack() as stack:
        try:
            file = stack.enter_context(Path(path).open("rb"))
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
        stream = io.BufferedReader(_Metered(file, path, limit, progress))
        if stream.peek(len(_GZIP_MAGIC)).startswith(_GZIP_MAGIC):
            unzipped = stack.enter_context(gzip.GzipFile(fileobj=stream))
            stream = io.BufferedReader(_Metered(unzipped, path, limit))
        yield stream


def _unreadable(path: Path | str, error: Exception) -> Refusal:
    return invalid(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.")
