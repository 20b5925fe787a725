"""Re-sends proven loss: the policy decides, the letter says it, a route carries it."""
