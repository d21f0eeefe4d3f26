"""The tuned solver behind method="auto". `fit.py` chooses among its routes."""
