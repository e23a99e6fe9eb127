"""What a model is made of: settings, dictionary, rows and the label tree."""
