-- Agents that died, with nothing come back in their place. A session that was ended on purpose leaves neither sign.

CREATE TABLE main.dead_agents AS
WITH last_turns AS (
    FROM main.turns WHERE rowid IN (SELECT arg_max(rowid, (last_at, started_at)) FROM main.turns GROUP BY agent_id)
),
seen_gone AS (
    SELECT t.agent_id, greatest(p.since, t.last_at) AS since, p.detail AS cause, p.evidence, 1 AS rank
    FROM last_turns t JOIN main.presence p USING (agent_id, session_id) WHERE p.state = 'dead'
),
-- A later row of the session, or a newer session, is a new process at work, unless that row only notes a shutdown.
cut_off AS (
    SELECT agent_id, last_at AS since, 'its last turn died, and nothing has started it again' AS cause,
           coalesce(restart_evidence, last_evidence) AS evidence, 2 AS rank
    FROM last_turns
    WHERE outcome = 'died' AND coalesce(sequel_evidence.excerpt = 'the CLI shut down', sequel_evidence IS NULL)
      AND superseded_at IS NULL
),
-- The fleet's last word on the agent: it has started it again, or was the one to end it.
explained AS (
    SELECT agent_id, coalesce(latest, 'infinity') AS by_then FROM main.restarts
    QUALIFY row_number() OVER (PARTITION BY agent_id ORDER BY coalesce(earliest, '-infinity') DESC, position DESC) = 1
        AND (came_back OR cause IN ('sleep', 'stop', 'context'))
)
SELECT agent_id, a.agent, d.since, d.cause, d.evidence
FROM (FROM seen_gone UNION ALL FROM cut_off) d JOIN main.agents a USING (agent_id)
LEFT JOIN explained e USING (agent_id)
WHERE NOT a.busy AND NOT a.ready AND NOT a.passive AND coalesce(a.hindrance = 'failing', true)
  AND coalesce(e.by_then < d.since - INTERVAL 2 SECONDS, true)
  AND agent_id NOT IN (SELECT agent_id FROM main.presence WHERE state <> 'dead')
  AND NOT EXISTS (FROM main.sessions s WHERE s.agent_id = d.agent_id AND s.started_at > d.since)
QUALIFY row_number() OVER (PARTITION BY agent_id ORDER BY rank) = 1;
