SELECT agent, kind, since, ended_at, text
FROM waits
WHERE agent_id IN (
  $agents)
ORDER BY since DESC
