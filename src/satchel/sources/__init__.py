"""What the team settled elsewhere, copied into the project's log so that recall can find it."""
