"""From texts to hidden vectors, labels and scores."""
