"""Instruction files, and the inbox of proposals for them."""
