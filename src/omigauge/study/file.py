"""Read a study file into its cells."""

import copy
import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omigauge.errors import InputError, naming
from omigauge.model.settings import Population, count, number
from omigauge.study.consistency import refuse_idle_keys, resolve
from omigauge.study.grid import Grid, Level, read_grid
from omigauge.study.limits import within_limit
from omigauge.study.names import check_names
from omigauge.validation import suggest, validate

if TYPE_CHECKING:
    from omigauge.model.scenario import Loadings

BUILT_IN = Path(__file__).parents[1] / "studies"
DEFAULT_STRATEGIES = ("concat:ridge", "stack:ridge", "concat:lasso", "stack:lasso")
MARGIN = 0.005


@dataclass(frozen=True, kw_only=True)
class Settings(Population):
    """Everything in a study file but its grid."""

    n_train: int = field(metadata={"ge": 2})
    seed: int = count(0, ge=0)
    replicates: int = count(100, ge=1)
    n_test: int = count(1000, ge=2)
    folds: int = count(10, ge=2)
    strategies: tuple[str, ...] = DEFAULT_STRATEGIES
    margin: float = number(MARGIN, ge=0)
    strategy: dict[str, dict[str, Any]] = field(default_factory=dict)
    resamples: str | None = None  # of a calibrated study's pilot, which `plan` reads
    # These two are here only so that a misspelling of one gets its suggestion.
    grid: None = None
    folder: None = None


@dataclass(frozen=True, eq=False)
class Cell:
    labels: dict[str, Level]
    settings: Settings  # each block's `loadings` is here a key of `files`
    files: dict[str, "Loadings"]

    @property
    def population(self) -> Population:
        return Population(*(getattr(self.settings, f.name) for f in fields(Population)))


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    folder: Path  # which its paths are relative to
    document: dict[str, Any]  # as written
    grid: Grid
    cells: list[Cell]
    origin: str  # what to type to name it

    @property
    def settings(self) -> Settings:
        """Of the first cell. No axis can change `replicates`, `margin` or `strategies`."""
        return self.cells[0].settings

    @property
    def names_files(self) -> bool:
        tables = self.settings.strategy.values()
        plugins = any("command" in table or ":" in str(table.get("use")) for table in tables)
        return plugins or bool(self.settings.resamples) or any(cell.files for cell in self.cells)

    def cell(self, levels: Mapping[str, Any]) -> Cell:
        """The first cell with these levels."""
        return self.cells[matching([cell.labels for cell in self.cells], levels)[0]]


StudyLike = Study | str | os.PathLike[str] | Mapping[str, Any]


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def load(study: StudyLike, *, folder: Path | None = None, **changes: Any) -> Study:
    """From a file, a built-in's name or a dict. `changes` replace top-level keys, unless None."""
    changes = _plain({key: value for key, value in changes.items() if value is not None})
    if isinstance(study, Study):
        if changes.items() <= study.document.items():
            return study
        name, origin, base, document = study.name, study.origin, study.folder, study.document
    elif isinstance(study, Mapping):
        name, origin, base, document = "study", "", Path.cwd(), _plain(study)
    else:
        path = _locate(os.fspath(study))
        name, origin, base, document = path.stem, os.fspath(study), path.parent, read_document(path)
    with naming(origin):
        document = copy.deepcopy(document) | changes
        if not isinstance(start := document.pop("folder", ""), str):
            raise InputError(f'folder is {start}; write where paths start, as in folder = ".."')
        base = (folder or base / start).resolve()
        return Study(name, base, document, *_expand(document, base), origin)


def _plain(settings: Mapping[str, Any]) -> Any:
    """Tuples and NumPy's numbers as TOML would give them."""

    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if not hasattr(value, "tolist"):
            raise InputError(f"a study holds numbers, text and lists; pass {value!r} in `plugins`")
        return value.tolist()

    return json.loads(json.dumps(dict(settings), default=plain))


def _locate(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    if name in built_in_names():
        return BUILT_IN / f"{name}.toml"
    raise InputError(f"{name} is not a file or a built-in study; {suggest(name, built_in_names())}")


def read_document(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def _expand(document: dict[str, Any], folder: Path) -> tuple[Grid, list[Cell]]:
    body = {key: value for key, value in document.items() if key != "grid"}
    grid = read_grid(document.get("grid", {}), body)
    if isinstance(body.get("blocks"), dict):
        within_limit("blocks", len(body["blocks"]))
    read: dict[str, tuple[str, Loadings]] = {}
    cells = []
    for point in grid.points():
        try:
            cells.append(_cell(point, grid.fill(body, point), folder, read))
        except InputError as error:
            raise InputError(f"{error}{_where(point, str(error), grid)}") from None
    refuse_idle_keys([cell.settings for cell in cells])
    return grid, cells


def _where(point: dict[str, Level], message: str, grid: Grid) -> str:
    """The levels that may have caused an error, for its message."""
    owner = message.split()[0].rstrip(":").split(".")[:2]
    names = {name for place, name in grid.places.items() if list(place[:2]) == owner}
    levels = ", ".join(f"{name} = {level}" for name, level in point.items() if name in names)
    return f" (in the cell with {levels})" if levels else ""


def _cell(
    point: dict[str, Level],
    given: dict[str, Any],
    folder: Path,
    read: dict[str, tuple[str, "Loadings"]],
) -> Cell:
    settings = validate(Settings, given)
    check_names("block", settings.blocks, "blocks")
    check_names("factor", settings.factors, "factors")
    within_limit("replicates", settings.replicates)
    if settings.folds > settings.n_train:
        raise InputError(
            f"folds is {settings.folds}, more than the {settings.n_train} training rows; "
            "lower folds or raise n_train"
        )
    blocks, files = dict(settings.blocks), {}
    for name, block in settings.blocks.items():
        if block.loadings and block.features != 0:
            # Imported here, so that a study without such files is checked before pandas loads.
            from omigauge.study.loadings import check_loadings, read_loadings

            if block.loadings not in read:
                read[block.loadings] = read_loadings(folder / block.loadings)
            key, loadings = read[block.loadings]
            check_loadings(f"blocks.{name}", block, loadings, settings.factors)
            blocks[name] = replace(block, loadings=key, features=len(loadings.features))
            files[key] = loadings
    resolved = resolve(replace(settings, blocks=blocks), given["blocks"])
    return Cell(point, replace(settings, blocks=resolved.blocks), files)


def matching(labels: list[dict[str, Level]], levels: Mapping[str, Any]) -> list[int]:
    """The cells with these levels, which may be given as text."""
    found = list(range(len(labels)))
    for name, level in levels.items():
        if name not in labels[0]:
            remedy = suggest(name, labels[0]) if labels[0] else "this study has no grid"
            raise InputError(f"--set {name}: there is no such axis; {remedy}")
        known = dict.fromkeys(str(labels[i][name]) for i in found)
        found = [i for i in found if _same(labels[i][name], level)]
        if not found:
            raise InputError(f"--set {name}={level}: write one of {', '.join(known)}")
    return found


def _same(level: Level, given: Any) -> bool:
    if isinstance(level, bool):
        return str(level).lower() == str(given).lower()
    if isinstance(level, str):
        return level == str(given)
    try:
        return level == float(given)
    except ValueError:
        return False
