"""The checked matrix view, threads, and the choice of kernels."""
