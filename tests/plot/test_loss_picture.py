from types import SimpleNamespace

import numpy as np
import pytest

from skhier import plot


def test_each_loss_has_a_panel_with_its_own_values(ax):
    curves = {"long": np.linspace(9, 1, 200), "short": [-1.0, -2.0], "one": [3.0], "skipped": []}
    assert plot.loss_curves(SimpleNamespace(loss_curves_=curves), ax=ax) is ax
    assert [panel.get_title() for panel in ax.child_axes] == ["long", "short", "one"]
    for panel in ax.child_axes:
        np.testing.assert_array_equal(panel.lines[0].get_ydata(), curves[panel.get_title()])
    raw, mean = ax.child_axes[0].lines  # the running mean of a straight line lies on it
    np.testing.assert_allclose(mean.get_ydata(), np.interp(mean.get_xdata(), *raw.get_data()))


@pytest.mark.parametrize(
    ("model", "message"),
    [(object(), "no loss_curves_"), ({"a": []}, "no loss to draw"), ({"a": [[1]]}, "'a'")],
)
def test_says_why_there_is_nothing_to_draw(ax, model, message):
    with pytest.raises(ValueError, match=message):
        plot.loss_curves(model, ax=ax)
