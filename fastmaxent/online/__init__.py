"""Learning from streams, a row at a time."""
