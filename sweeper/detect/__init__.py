"""Runs the rules over the model, and follows each incident from sweep to sweep."""
