"""Proposals mined from sessions, and their review."""
