"""What Satchel does when a harness calls it, in no vendor's terms."""
