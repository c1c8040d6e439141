"""Benchmarks of fastmaxent, alone and against its peers. docs/benchmarks.md describes them."""
