"""Looking after the history: forgetting, exporting, adopting and repairing."""
