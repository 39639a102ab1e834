"""The kinds of report, by the command that made the results."""

from omigauge.render import compare, oracle, plan, run
from omigauge.render.document import Kind

KINDS: dict[str, Kind] = {
    "run": run.KIND,
    "oracle": oracle.KIND,
    "compare": compare.KIND,
    "plan": plan.KIND,
}
