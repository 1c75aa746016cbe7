"""Remote file systems, as the native code sees them. Only a remote path imports pyarrow."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyarrow import NativeFile
    from pyarrow.fs import FileInfo, FileSystem

_URL = re.compile(r"([a-z][a-z0-9+]+)://(.*)", re.IGNORECASE | re.DOTALL)

# Spark jobs use Hadoop's scheme for S3.
_SCHEMES = {"s3a": "s3"}


@dataclass(frozen=True)
class Mount:
    """Maps the paths under `root`, such as `s3://bucket`, to those under `base` in a file system.

    A key is a path relative to the root. A size of None means a directory.
    """

    root: str
    base: str
    filesystem: FileSystem

    def list(self, key: str) -> Sequence[tuple[str, int | None]] | None:
        from pyarrow.fs import FileSelector

        with self.path_in_errors(key):
            try:
                entries = self.filesystem.get_file_info(FileSelector(self.path(key)))
            except (FileNotFoundError, NotADirectoryError):
                return None
        return [(entry.base_name, _size(entry)) for entry in entries]

    def info(self, key: str) -> tuple[bool, int | None]:
        from pyarrow.fs import FileType

        with self.path_in_errors(key):
            entry = self.filesystem.get_file_info(self.path(key))
        return entry.type != FileType.NotFound, _size(entry)

    def open(self, key: str, size: int | None) -> tuple[File, int] | None:
        """Returns the file and its size. If the size is known, the first read opens the file."""
        file = File(self, key)
        with self.path_in_errors(key):
            try:
                return file, file.opened().size() if size is None else size
            except FileNotFoundError:
                return None

    def path(self, key: str) -> str:
        return posixpath.join(self.base, key) if key else self.base

    @contextmanager
    def path_in_errors(self, key: str) -> Iterator[None]:
        """Adds the path to any OSError."""
        try:
            yield
        except OSError as error:
            raise OSError(f"{posixpath.join(self.root, key)}: {error}") from error


@dataclass
class File:
    mount: Mount
    key: str
    native: NativeFile | None = None

    def opened(self) -> NativeFile:
        if self.native is None:
            self.native = self.mount.filesystem.open_input_file(self.mount.path(self.key))
        return self.native

    def read(self, position: int, size: int) -> bytes:
        with self.mount.path_in_errors(self.key):
            data: bytes = self.opened().read_at(size, position)
            if len(data) != size:
                raise OSError(f"only {len(data)} of the {size} bytes at byte {position} arrived")
        return data


def _size(entry: FileInfo) -> int | None:
    return int(entry.size) if entry.is_file else None


def resolve(paths: Sequence[str], filesystem: FileSystem | None) -> tuple[list[str], list[Mount]]:
    """Returns the paths in the form that the native code needs, and a mount for each remote root.

    `filesystem` is used for the URLs among the paths, or for all paths if none is a URL.
    """
    if filesystem is not None and not hasattr(filesystem, "get_file_info"):
        raise TypeError(
            f"filesystem must be a pyarrow.fs.FileSystem, not {filesystem!r}; "
            "wrap an fsspec file system in PyFileSystem(FSSpecHandler(...))"
        )
    has_url = any(map(_URL.match, paths))
    resolved = []
    mounts: dict[str, Mount] = {}
    for path in paths:
        if url := _URL.match(path):
            scheme, rest = _SCHEMES.get(url[1].lower(), url[1].lower()), url[2]
            if filesystem is None:
                remote, rest = _from_uri(f"{scheme}://{rest}")
            else:
                remote = filesystem
            base = "/" if rest.startswith("/") else rest.partition("/")[0]
        elif filesystem is not None and not has_url:
            scheme, rest, remote = re.split(r"\W", filesystem.type_name)[0], path, filesystem
            base = "/" if rest.startswith("/") else ""
        elif not path:
            raise ValueError("a path is empty")
        else:
            # With abspath, a ".." after a symbolic link would lead elsewhere.
            resolved.append(str(Path(path).expanduser().absolute()))
            continue
        if ".." in rest.split("/"):
            raise ValueError(f"{scheme}://{rest}: a pyarrow.fs path cannot contain '..'")
        mount = Mount(f"{scheme}://{base}", base, remote)
        if mounts.setdefault(mount.root, mount) != mount:
            raise ValueError(f"two paths under {mount.root} need different settings")
        resolved.append(f"{scheme}://{rest}")
    return resolved, list(mounts.values())


def _from_uri(uri: str) -> tuple[FileSystem, str]:
    try:
        from pyarrow.fs import FileSystem
    except ImportError as error:
        raise ImportError("reading from a URL needs pyarrow: pip install pyarrow") from error
    filesystem, path = FileSystem.from_uri(uri)
    return filesystem, path
