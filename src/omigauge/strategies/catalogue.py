"""Every built-in learner, rule and joint method, by the name that a study gives it."""

from collections.abc import Callable

from omigauge.strategies import joint, learners, rules, trees
from omigauge.strategies.problem import Method

LEARNERS: dict[str, Callable[..., Method]] = {
    "ols": learners.OLS,
    "ridge": learners.Ridge,
    "lasso": learners.Lasso,
    "elastic-net": learners.ElasticNet,
    "pls": learners.PLS,
    "forest": trees.Forest,
    "boosting": trees.Boosting,
}

RULES: dict[str, Callable[..., Method]] = {
    "concat": rules.Concat,
    "average": rules.Average,
    "stack": rules.Stack,
    "select": rules.Select,
    "shared": rules.Shared,
}

# With the learner that each is matched with.
JOINT: dict[str, tuple[Callable[..., Method], str]] = {
    "multi-ridge": (joint.MultiRidge, "ridge"),
    "cooperative": (joint.Cooperative, "lasso"),
    "ipf-lasso": (joint.IPFLasso, "lasso"),
    "priority-lasso": (joint.PriorityLasso, "lasso"),
    "block-pls": (joint.BlockPLS, "pls"),
}
