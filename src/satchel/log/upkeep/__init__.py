"""Work on a whole log: migrating, rewriting, merging and repairing it."""
