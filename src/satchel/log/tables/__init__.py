"""The queries on the tables that features keep in the log, beside its events."""
