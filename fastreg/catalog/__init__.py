"""Least squares as a benchmark suite: data, peers and exact answers."""
