"""`omigauge init`."""

import os
from pathlib import Path
from typing import Any

from omigauge.errors import InputError
from omigauge.study.file import BUILT_IN
from omigauge.validation import suggest

TEMPLATES = Path(__file__).parents[1] / "templates"


def starters() -> dict[str, list[Path]]:
    """The files of each built-in study and of each plug-in example, the study first."""
    studies = {path.stem: [path] for path in sorted(BUILT_IN.glob("*.toml"))}
    examples = {
        path.parent.name: [path, *(f for f in path.parent.iterdir() if f.is_file() and f != path)]
        for path in sorted(TEMPLATES.glob("*/*.toml"))
    }
    return studies | examples


def descriptions() -> dict[str, str]:
    """Each starter's first line."""
    return {
        name: files[0].read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        for name, files in starters().items()
    }


def init(name: str | None = None, out: str | os.PathLike[str] = ".") -> Any:
    """Write a built-in study or a plug-in example into `out`, and give the study file's path.

    Without a name, gives a DataFrame of what there is.
    """
    if name is None:
        import pandas as pd

        return pd.DataFrame(descriptions().items(), columns=["name", "description"])
    if name not in starters():
        raise InputError(f'there is no built-in "{name}"; {suggest(name, starters())}')
    copies = {Path(out, file.name): file.read_bytes() for file in starters()[name]}
    if taken := next((path for path in copies if path.exists()), None):
        raise InputError(f"{taken} exists already; move it, or give --out another folder")
    Path(out).mkdir(parents=True, exist_ok=True)
    for path, content in copies.items():
        path.write_bytes(content)
    return next(iter(copies))
