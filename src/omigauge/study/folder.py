"""An output folder: whose it is, who may write in it, and what it records about a run."""

import importlib.metadata
import json
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from omigauge.atomic import replacing
from omigauge.errors import InputError, RunError
from omigauge.study.store import CHECK_ROWS, ROWS, Store
from omigauge.version import FORMAT_VERSION, NUMERICAL_VERSION, VERSION

MANIFEST, DESIGN, LOCK = "manifest.json", "design.json", ".lock"
LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas", "pyarrow", "matplotlib")


def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in LIBRARIES}
    return {"omigauge": VERSION, "python": platform.python_version(), **libraries}


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Report the system's refusal to write, such as a full disk, in plain words."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise RunError(
            f"cannot write {error.filename or path}: {cause}. What is stored is intact; put that "
            "right, and the same command will go on from there"
        ) from error


@dataclass
class Folder:
    path: Path
    notify: Callable[[str], None] = lambda message: None
    _owned: bool = field(default=False, init=False)
    _damaged: set[Path] = field(default_factory=set, init=False)

    @property
    def rows(self) -> Store:
        return Store(self.path / "rows", ROWS, self._set_aside)

    @property
    def checks(self) -> Store:
        return Store(self.path / "checks", CHECK_ROWS, self._set_aside)

    def _set_aside(self, path: Path) -> None:
        if path not in self._damaged:
            self._damaged.add(path)
            self.notify(f"{path} is damaged; its rows count as missing until a run refits them.")
        if self._owned:
            path.replace(path.with_name(f".{path.name}.damaged"))

    def manifest(self) -> dict[str, Any] | None:
        """None unless this package wrote the folder."""
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        if not isinstance(manifest, dict) or manifest.get("written_by") != "omigauge":
            return None
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {manifest['format_version']}, and this omigauge "
                f"({VERSION}) reads up to {FORMAT_VERSION}; upgrade omigauge to open it"
            )
        return manifest

    def design(self) -> dict[str, Any]:
        if self.manifest() is None:
            raise InputError(f"{self.path} is not a run folder: it has no {MANIFEST} of omigauge's")
        try:
            design: dict[str, Any] = json.loads((self.path / DESIGN).read_bytes())
        except (FileNotFoundError, ValueError):
            raise InputError(f"{self.path} has no readable {DESIGN}; run the study again") from None
        return design

    def earlier_design(self) -> dict[str, Any]:
        """Empty if there is none."""
        try:
            return self.design()
        except InputError:
            return {}

    def check(self, kind: str) -> None:
        """Refuse a folder that holds anything but earlier output of this kind."""
        manifest, remedy = self.manifest(), "give --out a new or empty folder"
        # A run writes all that the oracle does, so it may follow it.
        if manifest and manifest["kind"] != kind and (manifest["kind"], kind) != ("oracle", "run"):
            raise InputError(f"{self.path} holds the output of `{manifest['kind']}`; {remedy}")
        blocker = next(path for path in (self.path, *self.path.resolve().parents) if path.exists())
        if not blocker.is_dir():
            raise InputError(f"{blocker} is a file; {remedy}")
        if not manifest and self.path.is_dir() and not all(map(_is_leftover, self.path.iterdir())):
            raise InputError(f"{self.path} is not empty and is not a run folder; {remedy}")

    @contextmanager
    def claim(self, kind: str) -> Iterator[None]:
        """Hold the folder. The system frees the lock when a process dies, however it dies."""
        self.check(kind)
        with writing_to(self.path), self._held(kind):
            yield

    @contextmanager
    def _held(self, kind: str) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"{self.path} is in use by another run; wait for it, or give --out another folder"
            ) from None
        self._owned = True
        try:
            for place in (self.path, self.rows.folder, self.checks.folder):
                for draft in place.glob(".*.draft"):
                    draft.unlink(missing_ok=True)
            manifest = {
                "written_by": "omigauge",
                "kind": kind,
                "format_version": FORMAT_VERSION,
                "numerical_version": NUMERICAL_VERSION,
                "versions": versions(),
            }
            self.write(MANIFEST, json.dumps(manifest, indent=2) + "\n")
            yield
        finally:
            self._owned = False
            lock.release()

    def write(self, name: str, content: str | bytes) -> None:
        (self.path / name).parent.mkdir(exist_ok=True)
        with replacing(self.path / name) as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)


def _is_leftover(path: Path) -> bool:
    """Of a run that was killed before it wrote its manifest."""
    return path.name == LOCK or path.match(f".{MANIFEST}.*.draft")
