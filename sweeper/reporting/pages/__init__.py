"""The HTML pages: what they show, how it is laid out, and when they are written."""
