"""The textbook methods. Importing a module registers its methods.

Each gets checked float64 arrays: X as (N, P) and Y as (N, K).
"""

from fastreg.textbook import descent, gls, many, mse, ols, ridge, training_mse

__all__ = ["descent", "gls", "many", "mse", "ols", "ridge", "training_mse"]
