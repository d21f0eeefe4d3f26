"""The compiled loops of the second pass."""
