"""What the commands that take a study share."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from omigauge.study.file import Study
from omigauge.study.folder import Folder, versions

COPY = "study.toml"


def default_folder(name: str) -> Path:
    return Path("runs", name)


def about_study(study: Study, kind: str, out: Path | None, *flags: str) -> dict[str, Any]:
    """The part of a design that says which study it is, and where that study's files are."""
    copy = (out or Path()) / COPY
    about = {
        "name": study.name,
        "kind": kind,
        "command": shlex.join(["omigauge", kind, study.origin or str(copy), *flags]),
        "versions": versions(),
        "axes": {axis.name: axis.columns for axis in study.grid.axes},
        "study": dict(study.document),
        "margin": study.settings.margin,
    }
    origin = relative_to_run(study.folder, out or Path())
    # If the study was read from the folder's own copy, that file is now the user's.
    own = bool(study.origin) and Path(study.origin).resolve() == copy.resolve()
    added = {"folder": origin} if study.names_files else {}
    return {"about": about, "origin": origin, "copy_with": None if own else added}


def copy_study(design: Mapping[str, Any], folder: Folder) -> None:
    """Write the study as run, in a form that runs from the folder."""
    if (added := design["copy_with"]) is not None:
        folder.write(COPY, tomli_w.dumps(added | design["about"]["study"]))


def relative_to_run(path: Path, out: Path) -> str:
    """So that a run folder can move together with its inputs."""
    path, out = path.resolve(), out.resolve()
    return os.path.relpath(path, out) if path.drive == out.drive else str(path)
