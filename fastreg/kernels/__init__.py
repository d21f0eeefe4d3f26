"""What is compiled: the vector type, panels, Gram matrices, factors and pairs of floats."""
