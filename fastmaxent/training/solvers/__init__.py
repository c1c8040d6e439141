"""Each solver is a generator that takes a problem and a start, and yields after each step."""
