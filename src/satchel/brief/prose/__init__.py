"""Reading prose without a model. These modules choose what to show, and never change a word."""
