"""The commands' arguments. Nothing here imports numba, so that help comes at once."""
