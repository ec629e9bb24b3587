"""Following a history: its messages, their events, the state, and a named session's log."""
