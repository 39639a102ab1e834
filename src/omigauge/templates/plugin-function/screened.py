"""An example function: least squares on the mean of each block's best features."""

from typing import Any

import numpy as np
import pandas as pd

Blocks = dict[str, pd.DataFrame]


def predict(train: Blocks, y: pd.Series, test: Blocks, keep: int = 10) -> Any:
    """Blocks come unscaled, with NaN where a value is missing. Give one prediction per test row."""
    seen, unseen = {}, {}
    for name, block in train.items():
        correlation = block.corrwith(y)
        best = correlation.abs().nlargest(keep).index
        centre, weight = block[best].mean(), np.sign(correlation[best]) / block[best].std()
        seen[name] = ((block[best] - centre) * weight).sum(axis=1)
        unseen[name] = ((test[name][best] - centre) * weight).sum(axis=1)
    slopes = np.linalg.lstsq(pd.DataFrame(seen), y - y.mean())[0]
    return y.mean() + pd.DataFrame(unseen) @ slopes
