"""Answers a person's questions from the model. Nothing here changes a state or a source, or waits for a sweep."""
