"""Sets sweeper up: finds the fleets, writes a config, and checks that it all works."""
