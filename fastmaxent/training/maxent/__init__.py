"""States candidate sets, moments and soft labels as problems for the engine."""
