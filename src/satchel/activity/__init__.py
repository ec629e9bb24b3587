"""What a session's tool calls did, worked out once for every view."""
