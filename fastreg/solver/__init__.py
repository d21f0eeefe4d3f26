"""The default method, "auto". Start at `route.py`."""
