"""When two pieces of text name the same thing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

INVISIBLE = re.compile(r"[\x00-\x08\u200b\ufeff]")
PUNCTUATION = re.compile(r"[\s._/:\u2010-\u2015\u2212-]+")
ID_NAME = re.compile(
    r"(.*-)?(id|barcode|uuid)|mrn"
    r"|(sample|patient|u?subj|subject|participant|donor|individual)-?(id|name|no|number)?"
)
CAMEL_ID = re.compile(r"[a-z]{2}I[Dd]$")
TOTAL_NAMES = r"(grand )?totals?|sum"  # of a row or a column
YES_OR_NO = {
    **dict.fromkeys(["yes", "y", "true", "t", "1"], "yes"),
    **dict.fromkeys(["no", "n", "false", "f", "0"], "no"),
}
# Spellings that name one class, in a column that holds nothing else.
SYNONYMS = [YES_OR_NO, {"male": "m", "m": "m", "female": "f", "f": "f"}]


def tidy(text: str) -> str:
    """Text without the differences that nobody sees: stray spaces and Unicode forms."""
    if not (text.isascii() and text.isprintable()):  # most names need neither slow step
        text = INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(text.split())


def tidy_all(texts: list[str]) -> list[str]:
    joined = "".join(texts)
    plain = joined.isascii() and joined.isprintable() and " " not in joined
    return texts if plain else [tidy(text) for text in texts]


def cell_text(value: object) -> str:
    """A typed cell as a text file would hold it: 12.0 is "12"."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def fold(text: str) -> str:
    """A name, whatever its case and whichever marks join its parts."""
    return PUNCTUATION.sub("-", text.casefold()).strip("-")


def name_order(name: str) -> tuple[str, int, str]:
    """A key for alphabetical order in which g2 comes before g10."""
    return name.rstrip("0123456789").casefold(), len(name), name


def id_columns(header: Sequence[str]) -> list[int]:
    """The columns whose names say that they hold identifiers."""
    return [
        j
        for j, name in enumerate(header)
        if not name[-1:].isdigit() and (ID_NAME.fullmatch(fold(name)) or CAMEL_ID.search(name))
    ]


def unify(labels: Sequence[str]) -> list[str]:
    """Each label in its commonest spelling, allowing for case, a final full stop and synonyms."""
    counts = Counter(labels)
    # Other marks stay: ER+ is not ER-.
    keys = {label: label.casefold().rstrip(".") for label in counts}
    for synonyms in SYNONYMS:
        if set(keys.values()) - {""} <= synonyms.keys():
            keys = {label: synonyms.get(key, "") for label, key in keys.items()}
            break
    commonest = {keys[label]: label for label in sorted(counts, key=lambda s: (counts[s], s))}
    return [commonest[keys[label]] for label in labels]
