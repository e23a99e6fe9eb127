"""Word vectors: looking them up, combining them, finding neighbours and scoring them."""
