"""A seeded fault campaign: sweeps are killed at each step of a recovery, while the fleet misbehaves."""
