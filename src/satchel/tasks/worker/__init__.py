"""Doing a run: claiming it, the agent's work, and its delivery."""
