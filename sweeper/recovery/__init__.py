"""Re-sends proven loss: the policy decides, the message says it, a route carries it."""
