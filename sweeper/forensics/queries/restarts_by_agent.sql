-- How often each agent was restarted, and why.
SELECT host, agent, cause, count(*) AS restarts, sum(requeued)::BIGINT AS requeued, max(latest) AS last_by
FROM restarts
-- One whose time is only known to lie between two others counts if it may be in the period.
WHERE coalesce(latest, sweep_now()) >= $since AND coalesce(earliest <= $until, true)
GROUP BY host, agent_id, agent, cause
ORDER BY bool_or(mishap) DESC, restarts DESC, host, agent, cause;
