"""Real tables in, aligned blocks out."""
