"""Copies of a database on the local disk, since SQLite cannot work on a network's."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from crawlarr.errors import CrawlarrError
from crawlarr.store.database import FILE_NAME, explaining_errors
from crawlarr.store.lock import is_locked, locked

_PREFIX = "crawlarr-copy-"
_YOUNG_SECONDS = 60  # its owner may not have locked it yet


@contextmanager
def local_folder() -> Iterator[Path]:
    try:
        made = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
    except OSError:
        raise CrawlarrError(
            "there is no temporary folder to write to. Set TMPDIR to one on a local disk"
        ) from None
    with made as name, locked(Path(name)):
        _remove_abandoned(Path(name).parent)
        yield Path(name)


def _remove_abandoned(temporary: Path) -> None:
    for folder in temporary.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _YOUNG_SECONDS and is_locked(folder) is False:
                shutil.rmtree(folder)


@contextmanager
def local_copy(shared: Path) -> Iterator[Path]:
    """A folder that holds the shared folder's database, if it has one."""
    with local_folder() as folder:
        try:
            with suppress(FileNotFoundError):
                shutil.copyfile(shared / FILE_NAME, folder / FILE_NAME)
        except OSError as error:
            raise CrawlarrError(
                f"cannot copy {shared / FILE_NAME} to {folder.parent}: {error.strerror}"
            ) from None
        yield folder


def snapshot(folder: Path) -> Path:
    """One file with all that is committed. Another thread may go on writing meanwhile."""
    path = folder / "snapshot.db"
    path.unlink(missing_ok=True)
    with (
        explaining_errors(path),
        closing(sqlite3.connect(folder / FILE_NAME, timeout=30)) as source,
        closing(sqlite3.connect(path)) as target,
    ):
        target.execute("PRAGMA synchronous = OFF")
        source.backup(target)
    return path
