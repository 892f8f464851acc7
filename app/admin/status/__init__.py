"""The bot's state, gathered once and shown two ways: as a page and as Prometheus metrics."""
