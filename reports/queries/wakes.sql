SELECT agent, schedule, fired_at,
  outcome, failure, delivered
FROM wakes
WHERE series IN (
  $series)
ORDER BY fired_at DESC
