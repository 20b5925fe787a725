"""The first minute: finding the fleets, writing a config, and checking that it all works."""
