"""How good a classifier is, as figures and as a page."""
