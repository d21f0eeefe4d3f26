"""Predictions, and how far they are from the truth."""
