"""The trained model and prediction."""
