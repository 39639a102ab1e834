"""When two pieces of text name the same thing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

INVISIBLE = re.compile(r"[\x00-\x08\u200b\ufeff]")
PUNCTUATION = re.compile(r"[\s._/:\u2010-\u2015\u2212-]+")
ID_NAME = re.compile(
    r"(.*-)?(id|barcode|uuid)|(sample|patient|subject|participant|donor)-?(id|name|no|number)?"
)


def tidy(text: str) -> str:
    """Text without the differences that nobody sees: stray spaces and Unicode forms."""
    return " ".join(INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).split())


def cell_text(value: object) -> str:
    """A typed cell as a text file would hold it: 12.0 is "12"."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def fold(text: str) -> str:
    """A name, whatever its case and whichever marks join its parts."""
    return PUNCTUATION.sub("-", text.casefold()).strip("-")


def id_columns(header: Sequence[str]) -> list[int]:
    """The columns whose names say that they hold identifiers."""
    return [
        j
        for j, name in enumerate(header)
        if not name[-1:].isdigit() and ID_NAME.fullmatch(fold(name))
    ]


def unify(labels: Sequence[str]) -> list[str]:
    """Labels that differ only in case or a final full stop, in their commonest spelling."""
    counts = Counter(labels)
    # Other marks stay: ER+ is not ER-.
    keys = {label: label.casefold().rstrip(".") for label in counts}
    commonest = {keys[label]: label for label in sorted(counts, key=lambda s: (counts[s], s))}
    return [commonest[keys[label]] for label in labels]
