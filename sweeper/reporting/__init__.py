"""Shows what a sweep found: in the terminal, as JSON, and as one HTML page for each incident."""
