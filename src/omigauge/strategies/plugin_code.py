"""A plug-in's code, held by content, so that it can be hashed and sent to any worker."""

import ast
import importlib
import importlib.util
import inspect
import os
import re
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from omigauge.errors import InputError
from omigauge.identity import digest, digest_bytes

MODULE_PREFIX = "omigauge_plugin_"
# A plain text file with such a name, or given in such an option, is one that the plug-in writes.
LOG = re.compile(r"(log|call_log|counter|trace)(_?file|_path)?", re.IGNORECASE)
_imported: list[str] = []


@dataclass(frozen=True, eq=False)
class Code:
    folder: Path  # the study's, which paths are relative to
    target: str = ""  # "file.py:object" or "package.module:object"
    pickled: bytes = b""  # or an object from the Python API
    command: tuple[str, ...] = ()  # or an argument list
    options: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # by path, relative to `folder`
    versions: tuple[str, ...] = ()  # of the installed code that it names

    @cached_property
    def key(self) -> str:
        files = {name: digest_bytes(content) for name, content in self.files.items()}
        pickled = digest_bytes(self.pickled)
        return digest(self.target, pickled, self.command, self.options, files, self.versions)

    @cached_property
    def purpose(self) -> str:
        """Tells its seeds from other plug-ins', and outlasts an edit of the code."""
        return digest(self.target, self.command, self.options)

    def including(self, paths: Iterable[Path]) -> "Code":
        """With these Python files, and those that they import from beside them."""
        files = dict(self.files)
        for path in paths:
            files |= _with_local_imports(Path(os.path.relpath(path, self.folder)), self.folder)
        return replace(self, files=files)


def from_target(target: str, options: dict[str, Any], folder: Path) -> Code:
    place, _, attribute = target.rpartition(":")
    files = _named_files(options, folder)
    versions: tuple[str, ...] = ()
    if place.endswith(".py"):
        if not (folder / place).is_file():
            raise InputError(f"there is no file {folder / place}; paths start at the study file")
        files |= _with_local_imports(Path(place), folder)
    else:
        package = place.partition(".")[0]
        for path in _module_files(package, folder):
            files |= _with_local_imports(path.relative_to(folder), folder)
        if not any(Path(name).parts[0].removesuffix(".py") == package for name in files):
            versions = _installed(package)
    if not all(part.isidentifier() for part in attribute.split(".")):
        raise InputError(f'write "{target}" as "file.py:object" or "package.module:object"')
    return Code(folder, target=target, options=options, files=files, versions=versions)


def from_command(command: list[str], options: dict[str, Any], folder: Path) -> Code:
    # A program given by its full path belongs to the machine: it is hashed, but does not travel.
    installed = Path(command[0]).is_absolute() and Path(command[0]).is_file()
    versions = (digest_bytes(Path(command[0]).read_bytes()),) if installed else ()
    files = _named_files([command[installed:], options], folder)
    for name in [name for name in files if name.endswith(".py")]:
        files |= _with_local_imports(Path(name), folder)
    return Code(folder, command=tuple(command), options=options, files=files, versions=versions)


def from_object(plugin: Any, options: dict[str, Any], folder: Path) -> Code:
    module = inspect.getmodule(plugin) or inspect.getmodule(type(plugin))
    package = module.__name__.partition(".")[0] if module else "__main__"
    # A module of the user's own may not be importable elsewhere, so it travels with the object.
    own = _is_own(module)
    if own:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickled = cloudpickle.dumps(plugin)
    except Exception as error:
        raise InputError(f"it cannot be sent to another process: {error}") from error
    finally:
        if own:
            cloudpickle.unregister_pickle_by_value(module)
    versions = () if own or package == "__main__" else _installed(package)
    files = _named_files(options, folder)
    code = Code(folder, pickled=pickled, options=options, files=files, versions=versions)
    return code.including([Path(inspect.getfile(module))] if own and module else [])


def _is_own(module: ModuleType | None) -> bool:
    """Whether a module is a source file of the user's, and not part of a library."""
    file = Path(getattr(module, "__file__", None) or "")
    if module is None or module.__name__.partition(".")[0] in ("__main__", "omigauge"):
        return False
    library = {"site-packages", "dist-packages"} & set(file.parts)
    standard = file.is_relative_to(sysconfig.get_path("stdlib"))
    return file.suffix == ".py" and file.is_file() and not library and not standard


@contextmanager
def own_imports() -> Iterator[list[Path]]:
    """Collects the files of the user's modules that are imported inside this.

    Those that an earlier plug-in imported are forgotten first: each plug-in is to list all that it
    uses, and two may well have a helper of the same name.
    """
    while _imported:
        sys.modules.pop(_imported.pop(), None)
    before = set(sys.modules)
    files: list[Path] = []
    yield files
    for name, module in list(sys.modules.items()):
        if name not in before and not name.startswith(MODULE_PREFIX) and _is_own(module):
            _imported.append(name)
            files.append(Path(inspect.getfile(module)).absolute())


def _installed(package: str) -> tuple[str, ...]:
    """Hashes of an importable package's source files, which an editable install can change."""
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    if spec is None or not (spec.has_location or spec.submodule_search_locations):
        return ()
    roots = [Path(root) for root in spec.submodule_search_locations or ()]
    paths = [path for root in roots for path in root.rglob("*.py")] or [Path(spec.origin or "")]
    return (digest([digest_bytes(path.read_bytes()) for path in sorted(paths)]),)


def _named_files(value: Any, folder: Path, option: str = "") -> dict[str, bytes]:
    """The files that arguments or options name, at any depth, also as in `--config=FILE`."""
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else [(option, part) for part in value]
        return {k: v for key, part in parts for k, v in _named_files(part, folder, key).items()}
    names = (value, value.partition("=")[2]) if isinstance(value, str) else ()
    inputs = [name for name in names if not _is_log(Path(name), option)]
    # Unlike Path.is_file, this is false and not an error for text that cannot be a path.
    found = {name: (folder / name).read_bytes() for name in inputs if os.path.isfile(folder / name)}  # noqa: PTH113
    return {name: content for name, content in found.items() if content}


def _is_log(path: Path, option: str) -> bool:
    """A log must not count as an edit, or its plug-in's runs could never resume."""
    named = LOG.fullmatch(option) or LOG.fullmatch(path.stem)
    return path.suffix == ".log" or bool(named and path.suffix in ("", ".txt", ".jsonl"))


def _module_files(name: str, folder: Path) -> list[Path]:
    spec = PathFinder.find_spec(name, [str(folder)]) if name.isidentifier() else None
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return sorted((folder / name).rglob("*.py"))
    return [folder / f"{name}.py"] if (folder / f"{name}.py").is_file() else []


def _with_local_imports(script: Path, folder: Path) -> dict[str, bytes]:
    """A Python file, and the modules beside it that it imports, however indirectly."""
    files: dict[str, bytes] = {}
    waiting, beside = [script], folder / script.parent
    while waiting:
        path = waiting.pop()
        if path.as_posix() in files:
            continue
        files[path.as_posix()] = source = (folder / path).read_bytes()
        try:
            nodes = list(ast.walk(ast.parse(source)))
        except (SyntaxError, ValueError):  # reported when the plug-in is first imported
            continue
        names = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
        names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module]
        for name in names:
            found = _module_files(name.partition(".")[0], beside)
            waiting += [script.parent / file.relative_to(beside) for file in found]
    return files


def unpack(code: Code, scratch: Path) -> Path:
    """The folder to run the code from: the study's if its files are as they were when the run
    began, or else a copy of them, as on a cluster's worker or after an edit."""
    paths = {name: code.folder / name for name in code.files}
    if code.folder.is_dir() and all(
        path.is_file() and path.read_bytes() == code.files[name] for name, path in paths.items()
    ):
        return code.folder
    # Deep enough that paths which start with ".." stay inside the copy.
    depth = max((Path(name).parts.count("..") for name in code.files), default=0)
    copy = Path(tempfile.mkdtemp(dir=scratch), *["study"] * depth)
    copy.mkdir(parents=True, exist_ok=True)
    for name, content in code.files.items():
        if not Path(name).is_absolute():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(content)
            (copy / name).chmod(0o700)
    return copy


def load(code: Code, folder: Path) -> Any:
    """Import the plug-in from `folder`, and give the object that it names."""
    if code.pickled:
        sys.path.insert(0, str(folder))
        return cloudpickle.loads(code.pickled)
    place, _, attribute = code.target.rpartition(":")
    if place.endswith(".py"):
        sys.path.insert(0, str((folder / place).parent))
        module = ModuleType(f"{MODULE_PREFIX}{code.key}")
        module.__file__ = str(folder / place)
        sys.modules[module.__name__] = module
        exec(compile(code.files[Path(place).as_posix()], module.__file__, "exec"), vars(module))
    else:
        sys.path.insert(0, str(folder))
        module = importlib.import_module(place)
    found: Any = module
    for name in attribute.split("."):
        found = getattr(found, name)
    return found
