"""Checks all that an unattended sweep depends on. It sends nothing, and opens or closes no incident."""
