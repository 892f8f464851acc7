"""One parser a format. These run in child processes only."""
