"""`omigauge report`."""

from pathlib import Path

from omigauge.api.execution import PathLike
from omigauge.api.publishing import analyse, publish
from omigauge.api.result import Result
from omigauge.render.progress import Messenger
from omigauge.study.folder import Folder, writing_to


def read(folder: PathLike) -> Result:
    """A run's tables, from its stored rows. Writes nothing."""
    place = Folder(Path(folder), Messenger(quiet=False).say)
    design = place.design()
    return Result(analyse(design, place), design, place.path)


def report(folder: PathLike) -> Result:
    """Make a run's tables, figures and report again from its stored rows, with no fitting."""
    result = read(folder)
    with writing_to(Path(folder)):
        publish(result.results, Folder(Path(folder)), report=True, force=True)
    return result
