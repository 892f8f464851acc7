"""kinline: a self-hosted assistant for a family's LINE group."""
