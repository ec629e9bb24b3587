"""Repositories, worktrees and pull requests."""
