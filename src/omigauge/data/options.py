"""The user's answers to what the files leave open."""

from collections.abc import Collection
from dataclasses import dataclass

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


def check_choice(flag: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{flag} cannot be {value!r}. Write one of: {', '.join(choices)}.")
