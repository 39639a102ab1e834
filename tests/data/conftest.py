import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def ids():
    return pd.Index([f"S-{i:02}" for i in range(24)], name="sample_id")


@pytest.fixture
def block(ids):
    values = np.random.default_rng(1).normal(size=(len(ids), 4)).round(4)
    return pd.DataFrame(values, ids, ["AKT1", "EGFR", "MYC", "TP53"])


@pytest.fixture
def outcome(ids):
    return pd.Series(np.random.default_rng(2).normal(size=len(ids)).round(4), ids, name="y")


@pytest.fixture
def write(tmp_path):
    """Saves text, or a frame as CSV, and gives the path."""

    def save(content, name="block.csv"):
        path = tmp_path / name
        text = content if isinstance(content, str) else content.to_csv(lineterminator="\n")
        path.write_bytes(text.encode())
        return path

    return save


@pytest.fixture
def noted():
    """The items that a data set's account lists under a topic, in notes that hold `words`."""

    def items(data, topic, words=""):
        rows = data.account[data.account["topic"] == topic]
        lists = rows["items"][rows["note"].str.contains(words, regex=False)]
        return [item for joined in lists for item in joined.split(", ") if item]

    return items
