"""Whole studies beside glmnet's results, and the verdicts on the four real data sets.

Usage: python benchmarks/agreement.py [glmnet] [real_data]. Needs ../shared.
"""

import numpy as np
import pandas as pd
from designs import compare
from timing import SHARED, header, row, sections

import omigauge

REAL = {
    "labor_onset": (["cytof", "proteomics"], {"column": "days_to_labor", "groups": "subject_id"}),
    "breast_tcga": (["mrna", "mirna", "protein"], {"column": "subtype", "positive": "Her2"}),
    "nutrimouse": (["gene", "lipid"], {"column": "diet"}),
    "acc_tcga": (["rnaseq", "mirna", "cnv_gistic"], {"column": "time", "event": "event"}),
}


def real_files(name):
    folder = SHARED / "data" / name
    return {b: next(folder.glob(f"{b}.csv*")) for b in REAL[name][0]}, folder / "outcome.csv"


def glmnet():
    header("study", "strategy", "omigauge", "glmnet", "difference in standard errors")
    for study, metric, theirs, digits in (
        ("ding-2022", "mse_exact", "mse", 0),
        ("wide-noise", "r2", "r2", 3),
    ):
        rows = omigauge.run(study, report=False, quiet=True).rows()
        # The reference averages each replicate over the cells.
        ours = rows.groupby(["strategy", "replicate"])[metric].mean().groupby("strategy")
        for _, peer in pd.read_csv(SHARED / f"reference/{study}.csv").iterrows():
            mean, mcse = ours.mean()[peer.strategy], ours.sem()[peer.strategy]
            pairs = (mean, mcse), (peer[theirs], peer.mcse)
            z = (mean - peer[theirs]) / np.hypot(mcse, peer.mcse)
            row(
                study,
                peer.strategy,
                *(f"{m:.{digits}f} ± {e:.{digits}f}" for m, e in pairs),
                f"{z:+.1f}",
            )


def real_data():
    header(
        "data",
        "samples",
        "strategy",
        "score",
        "best single block",
        "gain (95% interval)",
        "verdict",
    )
    for name, (_, options) in REAL.items():
        result = compare(*real_files(name), jobs=None, **options)
        means = result.summary.set_index(["strategy", "metric"])["mean"]
        for v in result.verdicts.itertuples():
            row(
                name,
                result.about.data["samples"],
                v.strategy,
                f"{v.metric} {means[v.strategy, v.metric]:.3f}",
                f"{v.baseline} {means[v.baseline, v.metric]:.3f}",
                f"{v.gain:+.3f} ({v.low:+.3f} to {v.high:+.3f})",
                v.verdict,
            )


if __name__ == "__main__":
    sections([glmnet, real_data])
