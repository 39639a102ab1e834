"""Does combining omics blocks predict better than the best single block, when, and why?"""

import importlib
from typing import TYPE_CHECKING, Any

from omigauge.errors import InputError as InputError
from omigauge.errors import RunError as RunError
from omigauge.version import VERSION

if TYPE_CHECKING:
    from omigauge.api.calibrate import calibrate as calibrate
    from omigauge.api.compare import compare as compare
    from omigauge.api.init import init as init
    from omigauge.api.oracle import oracle as oracle
    from omigauge.api.plan import plan as plan
    from omigauge.api.replay import replay as replay
    from omigauge.api.report import report as report
    from omigauge.api.result import Result as Result
    from omigauge.api.run import forecast as forecast
    from omigauge.api.run import run as run
    from omigauge.api.simulate import simulate as simulate
    from omigauge.strategies.estimators import *  # noqa: F403

__version__ = VERSION

_COMMANDS = (
    "run",
    "oracle",
    "simulate",
    "init",
    "report",
    "replay",
    "compare",
    "calibrate",
    "plan",
)
_ESTIMATORS = (
    *("OLS", "Ridge", "Lasso", "ElasticNet", "PLS"),
    *("Concat", "Average", "Stack", "Select", "Shared"),
    *("MultiRidge", "Cooperative", "IPFLasso", "PriorityLasso", "BlockPLS"),
)
# Each is imported when it is first used, so that `--help` and the workers start quickly.
_MODULES = {
    **{name: f"api.{name}" for name in _COMMANDS},
    **dict.fromkeys(_ESTIMATORS, "strategies.estimators"),
    "forecast": "api.run",
    "Result": "api.result",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'omigauge' has no attribute {name!r}")
    return getattr(importlib.import_module(f"omigauge.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*_MODULES, "InputError", "RunError", "__version__"]
