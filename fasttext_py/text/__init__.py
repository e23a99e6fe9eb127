"""From bytes to tokens, word ids and hashed buckets."""
