"""Pictures of models and fits. Each function takes a matplotlib axis, or makes one, and returns it.

For ROC, precision-recall, calibration, confusion and learning curves, use scikit-learn's displays.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("Pictures need matplotlib: pip install 'fastmaxent[plot]'")

from fastmaxent.plot.fits import convergence
from fastmaxent.plot.models import decision_surface, top_features
from fastmaxent.plot.paths import coefficient_path, cross_validation

__all__ = [
    "coefficient_path",
    "convergence",
    "cross_validation",
    "decision_surface",
    "top_features",
]
