"""The trained model, its file format, and prediction. Only NumPy may be imported here."""
