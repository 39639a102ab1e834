"""Matching a block's sample ids to the outcome's."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from omigauge.data.account import Account, few
from omigauge.data.options import Options
from omigauge.data.spelling import TOTAL_NAMES, fold
from omigauge.errors import InputError

BARCODE = re.compile(r"(tcga-\w{2}-\w{4})(?:-(\d\d)([a-z]?)(?:-.*)?)?")
FILE_NAME = re.compile(
    r"(?:.*[/\\])?(.+?)(?:[._]?aligned.*|[._](?:sorted|sort|dedup|markdup))*"
    r"\.(?:bam|sam|cram|cel|raw|mzml|fcs|counts?|txt)(?:\.gz)?",
    re.IGNORECASE,
)
INTENSITY_PREFIX = re.compile(r"^(?:lfq[ .])?intensity[ .]", re.IGNORECASE)
R_ROUND_NUMBER = re.compile(r"[1-9]e\+\d\d")  # R writes the id 100000 as 1e+05
SUMMARY = re.compile(rf"{TOTAL_NAMES}|mean|average|median|sd|std|stdev", re.IGNORECASE)
FIRST_NORMAL_TYPE = "10"  # TCGA numbers tumours from 01 and normal tissue from 10


@dataclass(frozen=True)
class Samples:
    """Where a table's samples are: each id's rows, of which there should be one."""

    source: str
    rows: dict[str, list[int]]


def _plain(sample: str) -> str:
    """An id without what R, spreadsheets and pipelines add to it or take from it."""
    if file := FILE_NAME.fullmatch(sample):
        sample = file[1]
    if R_ROUND_NUMBER.fullmatch(sample):
        sample = f"{float(sample):.0f}"
    sample = fold(INTENSITY_PREFIX.sub("", sample).removesuffix(".0"))
    sample = re.sub(r"^x(?=\d)", "", sample)
    return (sample.lstrip("0") or "0") if sample.isdigit() else sample


def _barcode(parts: int) -> Callable[[str], str]:
    """Cuts a TCGA barcode to its patient (1), its sample type (2) or its vial (3)."""

    def cut(sample: str) -> str:
        barcode = BARCODE.fullmatch(plain := _plain(sample))
        return "-".join(barcode.groups("")[:parts]) if barcode else plain

    return cut


loosest = _barcode(1)
# From strict to loose. An id is matched by the first that finds it a partner.
SPELLINGS: list[tuple[str, Callable[[str], str]]] = [
    ("", str),
    ("apart from case and punctuation", fold),
    ("apart from a prefix, leading zeros or a file ending", _plain),
    ("by the TCGA vial", _barcode(3)),
    ("by the TCGA sample type", _barcode(2)),
    ("by the TCGA patient", loosest),
]


def sample_type(sample: str) -> str:
    """The two digits of a TCGA barcode that tell tumour from normal, or ""."""
    barcode = BARCODE.fullmatch(_plain(sample))
    return (barcode[2] or "") if barcode else ""


def index_samples(
    ids: Mapping[int, str], source: str, options: Options, account: Account
) -> Samples:
    """Gather the rows of each id, keeping to the sample type that the user chose."""
    rows = defaultdict(list)
    for row, sample in ids.items():
        rows[sample].append(row)
    nameless = [f"number {row + 1}" for row in rows.pop("", [])]
    account.name("left out", "row", "with no id", nameless)
    summaries = list(filter(SUMMARY.fullmatch, rows))
    account.name("left out", "row", "of totals or averages", summaries)
    for name in summaries:
        del rows[name]
    if wanted := options.sample_type:
        others = sorted(sample for sample in rows if sample_type(sample) not in ("", wanted))
        if others and len(others) == len(rows):
            types = ", ".join(sorted(set(map(sample_type, others))))
            raise InputError(f"{source} has no sample of --sample-type {wanted}, only of {types}.")
        account.name("left out", "sample", f"of another TCGA type than {wanted}", others)
        for sample in others:
            del rows[sample]
    return Samples(source, dict(rows))


def match(
    block: Samples, outcome: Samples, options: Options, account: Account
) -> dict[str, list[int]]:
    """The block's rows for each id of the outcome. An empty list means left out as a repeat."""
    theirs, ours = set(outcome.rows), set(block.rows)
    partners: dict[str, list[str]] = {}
    for how, key in SPELLINGS:
        wanted, offered = _grouped(theirs, key), _grouped(ours, key)
        pairs = []
        for common in sorted(wanted.keys() & offered.keys()):
            samples, found = wanted[common], offered[common]
            if key is loosest and all(map(sample_type, samples + found)):
                continue  # two different samples of one patient
            if len(samples) > 1 and options.repeats != "drop":
                raise _repeated(outcome.source, samples, f"one sample of {block.source}", "drop")
            partners |= dict.fromkeys(samples, found if len(samples) == 1 else [])
            theirs.difference_update(samples)
            ours.difference_update(found)
            pairs += [f"{sample} = {samples[0]}" for sample in found]
        if how:
            account.name("matched", "id", f"matched to the outcome's {how}", pairs)
    account.name("left out", "sample", "not in the outcome table", sorted(ours))
    _refuse_mixed_tissue(partners, block.source)

    rows = {
        s: [row for other in found for row in block.rows[other]] for s, found in partners.items()
    }
    repeated = sorted(sample for sample in rows if len(rows[sample]) > 1)
    if repeated and options.repeats is None:
        ids = [other for other in partners[repeated[0]] for _ in block.rows[other]]
        what = f"one sample, among {len(repeated)} repeated"
        if len(repeated) == len(rows):
            what += (
                ". If each row holds one feature of one sample, first give each feature a column"
            )
        raise _repeated(block.source, ids, what, "mean")
    if options.repeats == "mean":
        account.name("matched", "sample", "averaged over repeats", repeated)
        return rows
    return rows | {sample: [] for sample in repeated}


def _grouped(samples: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for sample in sorted(samples):
        groups[key(sample)].append(sample)
    return groups


def _repeated(source: str, ids: list[str], what: str, remedy: str) -> InputError:
    types = sorted(set(map(sample_type, ids)) - {""})
    if len(types) > 1:
        return _mixed_types(source, ids, types[0])
    average = "average them with --repeats mean, or " if remedy == "mean" else ""
    return InputError(
        f"{source}: the repeated ids {few(ids)} stand for {what}. Correct them, or {average}"
        "leave such samples out with --repeats drop."
    )


def _refuse_mixed_tissue(partners: Mapping[str, list[str]], source: str) -> None:
    """A patient's outcome must not go to a tumour here and to normal tissue there."""
    typed = sorted(
        (code, other)
        for sample, found in partners.items()
        for other in found
        if (code := sample_type(other)) and not sample_type(sample)
    )
    if typed and typed[0][0] < FIRST_NORMAL_TYPE <= typed[-1][0]:
        normal = typed[-1][1]
        tumour = next((s for _, s in typed[:-1] if loosest(s) == loosest(normal)), typed[0][1])
        raise _mixed_types(source, [tumour, normal], typed[0][0])


def _mixed_types(source: str, ids: list[str], code: str) -> InputError:
    return InputError(
        f"{source}: {few(ids)} are different types of sample (01 is a primary tumour, 06 a "
        "metastasis, 11 normal tissue), but another table names only their patient. "
        f"Choose one type, as in --sample-type {code}."
    )
