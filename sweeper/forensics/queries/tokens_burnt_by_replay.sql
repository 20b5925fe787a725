-- The tokens of the turns that took in nothing but messages which the agent had had before.
WITH replayed AS (
    SELECT host, agent_id, turn_id, count(*) AS replays
    FROM deliveries
    WHERE delivered_at BETWEEN $since AND $until
    GROUP BY ALL HAVING min(number) > 1
)
SELECT host, agent, sum(replays)::BIGINT AS replays, count(*) AS turns, sum(tokens)::BIGINT AS tokens,
       min(started_at) AS first_at, max(started_at) AS last_at
FROM replayed JOIN turns USING (host, agent_id, turn_id)
GROUP BY host, agent_id, agent
ORDER BY tokens DESC NULLS LAST, host, agent;
