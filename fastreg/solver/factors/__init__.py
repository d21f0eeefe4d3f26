"""Factors of the Gram matrix. Each proposes corrections to a solution, and gives its covariance."""
