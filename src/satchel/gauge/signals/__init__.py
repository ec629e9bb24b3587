"""Signs that a session is going bad."""
