"""Each strategy with the baselines that it must beat, so that comparisons are matched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from omigauge.identity import digest, without_defaults
from omigauge.strategies.joint import Cooperative, IPFLasso, PriorityLasso, check_blocks, on_blocks
from omigauge.strategies.learners import Lasso, Mean
from omigauge.strategies.plugins import Plugin
from omigauge.strategies.problem import Fit, Method, Problem
from omigauge.strategies.rules import Average, Concat, Rule, Select, Shared
from omigauge.version import NUMERICAL_VERSION

MEAN = "mean"


@dataclass(frozen=True)
class Strategy:
    name: str
    method: Method
    rule: str  # a name in RULES, "joint" or "plug-in"
    learners: dict[str, Method]  # those that it is matched with, by name
    needs_blocks: bool = False  # a plug-in that may refuse to run on one block


@dataclass(frozen=True)
class Entry:
    """One fit of a replicate."""

    name: str
    method: Method
    blocks: tuple[str, ...]
    role: str  # "strategy", "learner", "alone" (a strategy given one block), "subset" or "mean"
    rule: str
    of: str  # the strategy or learner, without the blocks

    @property
    def learner(self) -> Method:
        """The method under any rule."""
        return self.method.learner if isinstance(self.method, Rule) else self.method

    @property
    def deferred(self) -> bool:
        return isinstance(self.learner, Plugin) and not self.learner.estimator

    @property
    def on_path_solver(self) -> bool:
        return isinstance(self.learner, Lasso | Cooperative | IPFLasso | PriorityLasso)

    @property
    def sparse(self) -> bool:
        """Whether it selects features."""
        return self.on_path_solver and not isinstance(self.method, Shared)

    @cached_property
    def key(self) -> str:
        """A hash of all that affects its row, but the data."""
        return digest(_identity(self.method), self.blocks, self.role, NUMERICAL_VERSION)

    def fit(self, problem: Problem) -> Fit:
        own = problem.only(self.blocks)
        if self.role == "learner" and not own.blocks[self.blocks[0]].complete:
            # As in a late rule: a subject who lacks the block gets the mean of all subjects.
            return Average(self.method).fit(own)
        return own.solve(self.method) if self.role == "learner" else self.method.fit(own)


def _identity(method: Any) -> Any:
    if isinstance(method, Plugin):
        return method.key
    options = without_defaults(method)
    if isinstance(method, Rule):
        options["learner"] = _identity(method.learner)
    return type(method).__name__, options


@dataclass(frozen=True)
class Comparison:
    """Does `entry` beat the best of `rivals`, and every one of `guards` too?"""

    strategy: str
    entry: str
    rivals: tuple[str, ...]
    guards: tuple[str, ...]
    optional: tuple[str, ...] = ()  # baselines that are passed over if they never fit
    added: str = ""  # for the gain from adding blocks to others; empty for the main verdict
    to: str = ""


@dataclass
class Lineup:
    blocks: tuple[str, ...]
    incomplete: tuple[str, ...] = ()  # the blocks that some subjects may lack
    entries: dict[str, Entry] = field(default_factory=dict)
    comparisons: list[Comparison] = field(default_factory=list)

    def _add(self, entry: Entry) -> str:
        # A learner that is listed alone has one name for two fits, if subjects may lack a block.
        if self.entries.setdefault(entry.name, entry).role != entry.role:
            return self._add(replace(entry, name=f"{entry.name}/imputed"))
        return entry.name

    def _learners(self, strategy: Strategy, blocks: Sequence[str]) -> tuple[str, ...]:
        return tuple(
            self._add(Entry(f"{block}:{name}", method, (block,), "learner", "concat", name))
            for name, method in strategy.learners.items()
            for block in blocks
        )

    def _given(self, strategy: Strategy, blocks: tuple[str, ...], among: int) -> str:
        """The strategy on some of the blocks. `average` still divides by `among`."""
        name, method, rule = strategy.name, strategy.method, strategy.rule
        if blocks == self.blocks:
            return self._add(Entry(name, method, blocks, "strategy", rule, name))
        label = f"{'+'.join(blocks)}:{name}"
        if isinstance(method, Average) and among > len(blocks):
            method = replace(method, among=among)
            # One name is one fit, and this one also depends on how many blocks are withheld.
            label += "" if len(blocks) == 1 and among == len(self.blocks) else f"/{among}"
        elif rule == "joint":
            method = on_blocks(method, [self.blocks.index(block) for block in blocks])
        role = "alone" if len(blocks) == 1 else "subset"
        return self._add(Entry(label, method, blocks, role, rule, name))

    def _alone(self, strategy: Strategy, blocks: Sequence[str], among: int) -> Iterator[str]:
        """The strategy given each one block, wherever that is not its learner's fit."""
        method = strategy.method
        for block in blocks:
            joint = strategy.rule == "joint" and on_blocks(method, [self.blocks.index(block)])
            # These impute a subject who lacks the block, where the learner alone leaves them out.
            imputing = isinstance(method, Concat) or joint in strategy.learners.values()
            same = isinstance(method, Select) or (imputing and block not in self.incomplete)
            # Where there is one block, the strategy is its own guard, and so it cannot gain.
            if not same or len(self.blocks) == 1:
                yield self._given(strategy, (block,), among)

    def compare(self, strategy: Strategy) -> None:
        """The strategy on all blocks, against the best single block."""
        blocks = self.blocks
        entry = self._given(strategy, blocks, len(blocks))
        rivals = self._learners(strategy, blocks)
        guards = (*self._alone(strategy, blocks, len(blocks)), self._mean())
        self.comparisons.append(
            Comparison(strategy.name, entry, rivals, guards, self._optional(strategy))
        )

    def compare_addition(self, strategy: Strategy, added: Sequence[str], to: Sequence[str]) -> None:
        """The strategy on `to` and `added` together, against `to` alone."""
        base = tuple(name for name in self.blocks if name in to)
        both = tuple(name for name in self.blocks if name in to or name in added)
        entry = self._given(strategy, both, len(both))
        if len(base) == 1:
            rivals, guards = (
                self._learners(strategy, base),
                [*self._alone(strategy, base, len(both))],
            )
        else:
            rivals = (self._given(strategy, base, len(base)),)
            guards = [
                name for name in [self._given(strategy, base, len(both))] if name not in rivals
            ]
        sides = "+".join(name for name in both if name not in base), "+".join(base)
        comparison = Comparison(
            strategy.name, entry, rivals, (*guards, self._mean()), self._optional(strategy), *sides
        )
        if comparison not in self.comparisons:
            self.comparisons.append(comparison)

    def _optional(self, strategy: Strategy) -> tuple[str, ...]:
        return tuple(f"{b}:{strategy.name}" for b in self.blocks if strategy.needs_blocks)

    def _mean(self) -> str:
        return self._add(Entry(MEAN, Mean(), (), "mean", "concat", MEAN))


def lineup(
    strategies: Sequence[Strategy],
    blocks: Sequence[str],
    additions: Sequence[tuple[Sequence[str], Sequence[str]]] = (),
    incomplete: Sequence[str] = (),
) -> Lineup:
    """`additions` lists pairs of the blocks to add and the blocks to add them to."""
    made = Lineup(tuple(blocks), tuple(incomplete))
    for strategy in strategies:
        check_blocks(strategy.method, blocks, f"strategy.{strategy.name}.")
        made.compare(strategy)
        for added, to in additions:
            if {*added, *to} <= set(blocks):
                made.compare_addition(strategy, added, to)
    roles = ("strategy", "subset", "learner", "alone", "mean")
    made.entries = dict(sorted(made.entries.items(), key=lambda item: roles.index(item[1].role)))
    return made
