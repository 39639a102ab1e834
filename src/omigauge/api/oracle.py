"""`omigauge oracle`."""

import json
from pathlib import Path

from omigauge.api.execution import PathLike
from omigauge.api.publishing import analyse, publish
from omigauge.api.result import Result
from omigauge.api.studies import about_study, copy_study
from omigauge.study.design import describe_study
from omigauge.study.file import StudyLike, load
from omigauge.study.folder import DESIGN, Folder


def oracle(study: StudyLike, out: PathLike | None = None) -> Result:
    """A study's population answers, with no fitting. With `out`, also as files and a report."""
    study, folder = load(study), Folder(Path(out or ""))
    if out:
        folder.check("oracle")
    design = about_study(study, "oracle", folder.path) | describe_study(study)
    results = analyse(design, folder)
    if out:
        with folder.claim("oracle"):
            copy_study(design, folder)
            folder.write(DESIGN, json.dumps(design))
            publish(results, folder, report=True)
    return Result(results, design, folder.path if out else None)
