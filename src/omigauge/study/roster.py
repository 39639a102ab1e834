"""Turn the names in `strategies`, and the [strategy.NAME] tables, into methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from omigauge.errors import InputError, naming
from omigauge.strategies import plugin_code
from omigauge.strategies.catalogue import JOINT, LEARNERS, RULES
from omigauge.strategies.learners import option
from omigauge.strategies.lineup import Strategy
from omigauge.strategies.plugins import TIMEOUT, Plugin
from omigauge.strategies.problem import Method
from omigauge.strategies.rules import Concat, Shared
from omigauge.study.names import check_names
from omigauge.validation import suggest, validate

OUTCOMES = {
    "gaussian": "continuous",
    "binomial": "binary",
    "multinomial": "multi-class",
    "cox": "survival",
}


def mentioning(strategies: Sequence[str], objects: Mapping[str, Any] | None) -> list[str]:
    """The strategies, and any object that none of them uses: it was not passed to be ignored."""
    used = {name.rpartition(":")[2] for name in strategies}
    return [*strategies, *(name for name in objects or () if name not in used)]


@dataclass(frozen=True)
class _Declaration:
    """The keys of a plug-in's table that are not passed through to it."""

    use: str | None = None
    command: tuple[str, ...] | None = None
    learner: str | None = None
    timeout: float = option(TIMEOUT, gt=0)


@dataclass(frozen=True)
class _SharedOptions:
    components: int | None = option(None, ge=1)


@dataclass(frozen=True)
class _NoOptions:
    pass


@dataclass(frozen=True)
class Roster:
    tables: Mapping[str, Mapping[str, Any]]
    folder: Path
    objects: Mapping[str, Any]  # plug-ins from the Python API

    def strategies(self, names: Sequence[str], family: str) -> list[Strategy]:
        check_names("strategy", [*self.tables, *self.objects], "strategy")
        if not names:
            raise InputError('strategies is empty; list at least one, such as "concat:ridge"')
        for name in self.tables:
            if name not in (*LEARNERS, *RULES, *JOINT) and not self._declared(name):
                remedy = suggest(name, [*LEARNERS, *JOINT, "shared"])
                raise InputError(
                    f"strategy.{name} is not built in and has no `use` or `command`; add one"
                    + (f", or {remedy}" if remedy.endswith("?") else "")
                )
        strategies = [self._strategy(name) for name in dict.fromkeys(names)]
        for strategy in strategies:
            for method in (strategy.method, *strategy.learners.values()):
                if family not in method.families:
                    able = ", ".join(OUTCOMES[name] for name in method.families)
                    raise InputError(
                        f'strategies: "{strategy.name}" cannot fit a {OUTCOMES[family]} outcome '
                        f"(it takes {able}); remove it, or use ridge or lasso"
                    )
        return strategies

    def _declared(self, name: str) -> bool:
        return name in self.objects or bool({"use", "command"} & self.tables.get(name, {}).keys())

    def _strategy(self, name: str, called: str | None = None) -> Strategy:
        called = called or name
        rule, colon, learner = name.partition(":")
        if colon:
            if rule not in RULES:
                raise InputError(f'strategies: "{name}" has no known rule; {suggest(rule, RULES)}')
            method = self._learner(learner, name)
            kind: Any = _SharedOptions if RULES[rule] is Shared else _NoOptions
            options = vars(validate(kind, self.tables.get(rule, {}), f"strategy.{rule}"))
            return Strategy(called, RULES[rule](method, **options), rule, self._matched(learner))
        built_in, options = self._built_in(name)
        if built_in in JOINT:
            kind, matched = JOINT[built_in]
            joint: Method = validate(kind, options, f"strategy.{name}")
            return Strategy(name, joint, "joint", {matched: self._learner(matched, name)})
        if built_in and ":" in built_in:
            if options:
                rule, _, learner = built_in.partition(":")
                raise InputError(
                    f"strategy.{name}.{next(iter(options))}: a rule takes its learner's options; "
                    f'set use = "{learner}" and list "{rule}:{name}"'
                )
            return self._strategy(built_in, name)
        method, learners = self._learner(name, name), self._matched(name)
        rule = "concat" if built_in else "plug-in"
        return Strategy(name, Concat(method), rule, learners, len(learners) > 1)

    def _matched(self, learner: str) -> dict[str, Method]:
        """A learner, and any other that its table asks to be compared with."""
        extra = None if self._built_in(learner)[0] else self._declaration(learner).learner
        return {name: self._learner(name, learner) for name in (learner, extra) if name}

    def _built_in(self, name: str) -> tuple[str | None, dict[str, Any]]:
        """The built-in that a name stands for, if any, and its options."""
        options = dict(self.tables.get(name, {}))
        if name in self.objects or "command" in options:
            return None, options
        use = options.pop("use", name)
        if isinstance(use, str) and (use in LEARNERS or use in JOINT):
            return use, options
        if use != name and isinstance(use, str) and use.partition(":")[0] in RULES:
            return use, options
        return None, options

    def _learner(self, name: str, within: str) -> Method:
        built_in, options = self._built_in(name)
        if built_in in LEARNERS:
            method: Method = validate(LEARNERS[built_in], options, f"strategy.{name}")
            return method
        if built_in:
            raise InputError(
                f'strategies: "{within}" puts "{name}" under a rule, but it joins the blocks '
                f'itself; write "{name}" alone'
            )
        if self._declared(name):
            return self._plugin(name)
        if name == within and name in RULES:
            raise InputError(f'strategies: "{name}" needs a learner, as in "{name}:ridge"')
        known = [*LEARNERS, *filter(self._declared, [*self.tables, *self.objects])]
        if name == within:
            known += [*JOINT, *(f"{rule}:ridge" for rule in RULES)]
        raise InputError(f'strategies: "{within}" is not a known strategy; {suggest(name, known)}')

    def _declaration(self, name: str) -> _Declaration:
        table = self.tables.get(name, {})
        own = {f.name: table[f.name] for f in fields(_Declaration) if f.name in table}
        return validate(_Declaration, own, f"strategy.{name}")

    def _plugin(self, name: str) -> Plugin:
        given = self._declaration(name)
        options = {k: v for k, v in self.tables.get(name, {}).items() if not hasattr(given, k)}
        with naming(f"strategy.{name}"):
            if name in self.objects:
                code = plugin_code.from_object(self.objects[name], options, self.folder)
            elif given.use and given.command:
                raise InputError("it has both use and command; keep one")
            elif given.command:
                code = plugin_code.from_command(list(given.command), options, self.folder)
            elif ":" in (given.use or ""):
                code = plugin_code.from_target(given.use or "", options, self.folder)
            else:
                raise InputError(
                    'use must be "file.py:object", "package.module:object" or a built-in; '
                    + suggest(given.use or "", [*LEARNERS, *JOINT])
                )
            return Plugin.of(code, given.timeout)
