"""The scikit-learn faces: each states a problem and keeps its result."""
