import pytest
from studies import two_blocks

import omigauge

CLEAN = "feature,u,private,noise\ng1,0.6,0.25,0.15\nNA,0,1,0\n"


def oracle(text, folder):
    (folder / "a.csv").write_text(text, encoding="utf-8")
    return omigauge.oracle(two_blocks(blocks={"a": {"loadings": str(folder / "a.csv")}}))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", ",\n") + ",,,,\n",
        "\ufeffNoise, u ,Feature,PRIVATE\n0.15,0.6,g1,0.25\n\n0,0,NA,1\n",
    ],
)
def test_a_file_of_loadings_gives_its_closed_form_however_it_was_saved(text, tmp_path):
    assert oracle(text, tmp_path).oracle.r2[0] == pytest.approx(0.36 / 0.76 / 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Total,0.6,1.25,0.15\n", "row of totals"),
        (CLEAN.replace("0.25", "-1"), "feature 1, column private"),
        (CLEAN.replace(",u,", ",w,"), 'column "w"'),
        ("My loadings\n" + CLEAN, "lacks the column|cannot be read"),
    ],
)
def test_a_bad_file_of_loadings_is_refused_with_the_cause(text, message, tmp_path):
    with pytest.raises(omigauge.InputError, match=message):
        oracle(text, tmp_path)
