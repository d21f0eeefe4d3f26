"""What users would otherwise run, each in its best form and on the same problem."""
