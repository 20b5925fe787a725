"""Tells people about incidents, and tells a monitor that sweeper is running. docs/alerts.md describes it."""
