"""Loads the parsers: the descriptions of what each system writes."""
