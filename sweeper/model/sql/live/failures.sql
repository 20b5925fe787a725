-- The failed turns, each agent's in order.
SELECT agent_id, turn_id, coalesce(ended_at, last_at) AS failed_at, error, last_evidence.excerpt AS message,
       count(*) FILTER (outcome = 'completed') OVER (PARTITION BY agent_id ORDER BY started_at) AS run
FROM main.turns
WHERE agent_id IN (SELECT agent_id FROM main.turns WHERE outcome = 'failed')
QUALIFY outcome = 'failed'
ORDER BY agent_id, started_at;
