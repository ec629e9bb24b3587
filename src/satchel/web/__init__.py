"""The pages of `satchel serve`: sessions, tasks and plans."""
