from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="session")
def shared():
    """The folder of reference results and real data, beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference results and real data in ../shared")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread():
    """Tests run side by side, and BLAS threads would only fight for the cores."""
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the limit reaches it)

    with threadpool_limits(1):
        yield
