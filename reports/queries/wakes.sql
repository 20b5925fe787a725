SELECT f.agent, schedule, fired_at,
  outcome, failure, delivered, state, note
FROM wakes f
JOIN work ON work_id = wake_id
WHERE series IN (
  $series)
ORDER BY fired_at DESC
