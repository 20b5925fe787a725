SELECT agent, fault, cause, stops, since
FROM bridges
WHERE agent_id IN (
  $agents)
