"""The `fastmaxent` command."""
