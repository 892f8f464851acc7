"""Notices failure and quiet decay, and tells the maintainer."""
