"""Which samples stay in one fold. One subject on both sides of a split flatters every score."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from omigauge.arrays import Ints
from omigauge.data.account import Account
from omigauge.data.columns import Column
from omigauge.data.ids import loosest, sample_type
from omigauge.data.spelling import fold
from omigauge.errors import InputError

SUBJECT_NAME = re.compile("patient|subj|participant|donor|individual|animal|mouse|mrn")

Labels = Mapping[str, str]  # by sample; "" where it is not known


def named_groups(column: Column, account: Account) -> Ints:
    groups = _numbered(column.labels)
    if not groups.any():
        raise InputError(
            f"{column.source}: {column.name!r} puts every sample in one group, so none could be "
            "held out. Give --groups the column that names each sample's subject."
        )
    account.add("groups", _summary(repr(column.name), groups))
    return groups


def found_groups(
    samples: Sequence[str], id_columns: Sequence[Column], account: Account
) -> Ints | None:
    """The samples' subjects, if the tables name them and some have several samples."""
    doubtful = []
    for name, labels, of_subjects in _candidates(samples, id_columns):
        known = [labels[sample] for sample in samples if labels[sample]]
        if not 1 < len(set(known)) < len(known):
            continue
        # With two values, a column called `patient` more likely tells patients from controls.
        if of_subjects and len(set(known)) > 2:
            groups = _numbered([labels[sample] or (sample,) for sample in samples])
            account.add("groups", f"{_summary(name, groups)} --groups overrides this.")
            return groups
        doubtful.append(name)
    if doubtful:
        advice = "If they come from one subject, name it with --groups, or scores will be too high."
        account.add("warning", f"Some samples share their {doubtful[0]}. {advice}")
    return None


def _candidates(
    samples: Sequence[str], id_columns: Sequence[Column]
) -> Iterator[tuple[str, Labels, bool]]:
    for column in id_columns:
        labels = dict(zip(column.samples, column.labels, strict=True))
        yield repr(column.name), labels, bool(SUBJECT_NAME.search(fold(column.name)))
    patients = {sample: loosest(sample) if sample_type(sample) else "" for sample in samples}
    yield "TCGA patient", patients, True


def _numbered(labels: Sequence[object]) -> Ints:
    """In the order in which groups first appear."""
    numbers = {label: i for i, label in enumerate(dict.fromkeys(labels))}
    return np.array([numbers[label] for label in labels], dtype=np.intp)


def _summary(name: str, groups: Ints) -> str:
    return f"{name} gives {groups.max() + 1:,} groups, each kept within one fold."
