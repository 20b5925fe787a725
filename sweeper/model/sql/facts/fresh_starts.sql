-- For each agent whose context was wiped in the last half hour: the agents that it spoke with in the hour before.
WITH newest AS (
    SELECT agent_id, session_id, started_at, max(last_at) OVER earlier AS forgot_at
    FROM sessions
    WINDOW earlier AS (PARTITION BY agent_id ORDER BY started_at ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    QUALIFY row_number() OVER (PARTITION BY agent_id ORDER BY started_at DESC) = 1
),
-- A new session alone may be a fork, or a person at a second terminal.
wiped AS (
    FROM newest n
    WHERE started_at >= sweep_now() - INTERVAL 30 MINUTES AND EXISTS (
        FROM restarts r WHERE r.agent_id = n.agent_id AND r.fresh
          AND coalesce(r.latest, 'infinity') >= n.forgot_at - INTERVAL 2 SECONDS
          AND coalesce(r.earliest, '-infinity') <= n.started_at + INTERVAL 1 MINUTE)
),
talk AS (FROM messages WHERE purpose IN ('work', 'reply') AND sender_id <> agent_id),
pairs AS (SELECT agent_id, sender_id AS other_id, sent_at FROM talk UNION ALL SELECT sender_id, agent_id, sent_at
          FROM talk)
SELECT DISTINCT agent_id, session_id, started_at, other_id
FROM wiped JOIN pairs USING (agent_id) WHERE sent_at BETWEEN started_at - INTERVAL 1 HOUR AND started_at
ORDER BY ALL;
