import io
import warnings

import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that are rendered when the test ends, where a warning is a failure."""
    figure = Figure(dpi=40)
    yield figure.subplots()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "Glyph .* missing")  # depends on the machine's fonts
        figure.savefig(io.BytesIO(), format="raw")
