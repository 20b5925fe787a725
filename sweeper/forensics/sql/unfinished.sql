-- The work that someone may still be waiting on. Of a schedule, only its newest fire is.

WITH newest AS (
    SELECT host, agent_id, max(last_active_at) OVER (PARTITION BY host, fleet) AS fleet_active_at FROM agents
),
pieces AS (
    SELECT host, agent_id, 'message' AS kind, message_id AS id, ref, sender, sent_at AS "time", body AS text
    FROM messages
    WHERE purpose IN ('work', 'reply')
      AND (held IS NOT NULL OR fate IN ('running', 'died')
           OR (fate = 'unseen' AND NOT (untraced AND handover IS NOT DISTINCT FROM 'finished')))
    UNION ALL
    SELECT host, agent_id, 'wake', wake_id, schedule_id, schedule, fired_at, prompt
    FROM undelivered_wakes WHERE next_fired_at IS NULL AND excuse IS NULL
    UNION ALL
    SELECT host, agent_id, 'task', claim_id, ref, requester, claimed_at, title
    FROM claims WHERE kind = 'task' AND released_at IS NULL
)
SELECT p.*, agent, title
FROM pieces p JOIN agents USING (host, agent_id) JOIN newest USING (host, agent_id)
WHERE registered
  AND (coalesce(p."time" >= fleet_active_at - $lookback, true)
       OR host || '/' || id IN (SELECT host || '/' || unnest(items).id FROM incidents WHERE status = 'open'))
ORDER BY p."time", host, id;
