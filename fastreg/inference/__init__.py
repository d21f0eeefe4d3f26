"""What is computed from a fit's factor, and from a second pass over its rows."""
