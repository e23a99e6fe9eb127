"""Stochastic gradient descent for every objective and loss."""
