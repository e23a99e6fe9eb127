"""Training: what classifiers and word vectors share, and a folder for each."""
