"""The user's answers to what the files leave open."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from omigauge.data.prepare import ASSAYS
from omigauge.errors import InputError


@dataclass(frozen=True)
class Options:
    """The options as they apply to one table."""

    name: str  # a block's name, or "outcome"
    assay: str | None = None
    samples_in: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    repeats: str | None = None
    sample_type: str | None = None
    missing: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_choice("--assay", self.assay, ASSAYS)
        check_choice("--samples-in", self.samples_in, ("rows", "columns"))
        check_choice("--decimal", self.decimal, ("point", "comma"))
        check_choice("--repeats", self.repeats, ("mean", "drop"))
        code = self.sample_type
        if code is not None and not (code.isdigit() and len(code) == 2):
            raise InputError(
                f"--sample-type {code} is not a TCGA sample type. Write its two digits: "
                "01 is a primary tumour, 06 a metastasis and 11 normal tissue."
            )


def table_options(
    blocks: Sequence[str], by_block: Mapping[str, Any], by_table: Mapping[str, Any], **common: Any
) -> dict[str, Options]:
    """Each table's options, from those given by block, by block or "outcome", and for all."""
    settings = {name: dict(common) for name in [*blocks, "outcome"]}
    for option, given in {**by_block, **by_table}.items():
        flag = "--" + option.replace("_", "-")
        if not isinstance(given, Mapping | None):
            raise InputError(f"{flag} needs a block's name, as in {flag} {blocks[0]}={given}.")
        for name, value in (given or {}).items():
            check_choice(f"The name in {flag}", name, blocks if option in by_block else settings)
            settings[name][option] = value
    return {name: Options(name, **own) for name, own in settings.items()}


def check_choice(flag: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{flag} cannot be {value!r}. Write one of: {', '.join(choices)}.")
