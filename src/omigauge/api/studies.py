"""What the commands that take a study share."""

import os
import shlex
from pathlib import Path
from typing import Any

from omigauge.study.file import Study
from omigauge.study.folder import versions


def default_folder(name: str) -> Path:
    return Path("runs", name)


def about_study(study: Study, kind: str, out: Path | None, *flags: str) -> dict[str, Any]:
    """The `about` and the `origin` of a design."""
    written = study.origin or str((out or Path()) / "study.toml")
    about = {
        "name": study.name,
        "kind": kind,
        "command": shlex.join(["omigauge", kind, written, *flags]),
        "versions": versions(),
        "axes": {axis.name: axis.columns for axis in study.grid.axes},
        "study": dict(study.document),
        "margin": study.settings.margin,
    }
    return {"about": about, "origin": relative_to_run(study.folder, out or Path())}


def relative_to_run(path: Path, out: Path) -> str:
    """So that a run folder can move together with its inputs."""
    path, out = path.resolve(), out.resolve()
    return os.path.relpath(path, out) if path.drive == out.drive else str(path)
