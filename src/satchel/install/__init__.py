"""Adding Satchel to a harness's settings, taking it out again, and checking that it works."""
