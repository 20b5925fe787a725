SELECT agent, cause, earliest, latest,
  waited_s, depth, requeued
FROM restarts
WHERE agent_id IN (
  $agents)
AND (latest IS NULL OR latest >=
  TIMESTAMP $since - INTERVAL 2 SECONDS)
ORDER BY position
