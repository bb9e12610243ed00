"""A backup's checksum, kept in two fields that SQLite's header leaves to applications.

`application_id` says that the file is a backup, and `user_version` is the CRC-32 of all that
follows the header. The file must not be open as a database meanwhile.
"""

import os
import zlib
from pathlib import Path
from typing import BinaryIO

BACKUP_ID = int.from_bytes(b"Tnbk")

_HEADER_SIZE = 100
# Where `user_version` and `application_id` are.
_FIELD_OFFSETS, _FIELD_SIZE = (60, 68), 4
_NO_SEAL = (0, 0)


def seal(path: Path) -> None:
    with path.open("r+b") as file:
        _write(file, _seal_for(file))
        os.fsync(file.fileno())


def unseal(path: Path) -> bool:
    """Makes it a database again, unless it has changed since it was sealed."""
    with path.open("r+b") as file:
        if (found := _read(file)) == _NO_SEAL:
            return True
        if is_intact := found == _seal_for(file):
            _write(file, _NO_SEAL)
    return is_intact


def _seal_for(file: BinaryIO) -> tuple[int, ...]:
    file.seek(_HEADER_SIZE)
    checksum = 0
    while block := file.read(1 << 20):
        checksum = zlib.crc32(block, checksum)
    return checksum, BACKUP_ID


def _read(file: BinaryIO) -> tuple[int, ...]:
    return tuple(int.from_bytes(os.pread(file.fileno(), _FIELD_SIZE, at)) for at in _FIELD_OFFSETS)


def _write(file: BinaryIO, values: tuple[int, ...]) -> None:
    for at, value in zip(_FIELD_OFFSETS, values, strict=True):
        os.pwrite(file.fileno(), value.to_bytes(_FIELD_SIZE), at)
