"""The penalties. Each sees only weights."""
