"""Finding sessions, reading them into the log, and listing them."""
