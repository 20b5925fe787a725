-- What a glance may not pass over, though no rule names it yet. An agent that was idle for longer than the view has no
-- transcript in it, so the rules cannot judge its new work. $1 lists the agents that the last full look could see,
-- and $2 is its time: sweeps may be hours apart.
WITH ends AS (
    SELECT agent_id, greatest(sent_at, due_at) AS since FROM messages JOIN agents USING (agent_id)
    WHERE purpose <> 'automatic' AND fate IN ('unseen', 'died') AND NOT busy AND NOT passive
      AND (witnessed OR list_contains($1::VARCHAR[], agent_id))
    UNION ALL
    SELECT agent_id, fired_at FROM undelivered_wakes JOIN agents USING (agent_id) WHERE excuse IS NULL AND NOT busy
    UNION ALL
    SELECT agent_id, ended_at FROM turns WHERE outcome IN ('died', 'failed')
    UNION ALL
    SELECT agent_id, coalesce(latest, sweep_now()) FROM restarts JOIN agents USING (agent_id)
    WHERE cause NOT IN ('context', 'sleep', 'start') OR disabled_since IS NOT NULL
    UNION ALL
    SELECT agent_id, since FROM waits WHERE ended_at IS NULL
    UNION ALL
    SELECT agent_id, coalesce(failed_at, since, sweep_now()) FROM bridges WHERE fault IS NOT NULL
)
SELECT agent_id FROM ends WHERE since > $2::TIMESTAMP - INTERVAL 1 HOUR
UNION ALL SELECT NULL FROM facts.problems
LIMIT 1
