-- The work and the tasks that someone is still waiting on.

WITH newest AS (
    SELECT host, agent_id, max(last_active_at) OVER (PARTITION BY host, fleet) AS fleet_active_at FROM agents
),
pieces AS (
    SELECT host, agent_id, CASE WHEN work_id IN (SELECT message_id FROM messages) THEN 'message' ELSE kind END AS kind,
           work_id AS id, ref, sender, given_at AS "time", text, kind AS work_kind
    FROM work WHERE awaited
    UNION ALL
    SELECT host, agent_id, 'task', claim_id, ref, requester, claimed_at, title, NULL
    FROM claims WHERE kind = 'task' AND released_at IS NULL
)
SELECT p.*, agent, title
FROM pieces p JOIN agents USING (host, agent_id) JOIN newest USING (host, agent_id)
WHERE registered
  AND (coalesce(p."time" >= fleet_active_at - $lookback, true)
       OR host || '/' || id IN (SELECT host || '/' || unnest(items).id FROM incidents WHERE status = 'open'))
ORDER BY p."time", host, id;
