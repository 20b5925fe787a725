-- Each agent's state in one word, and since when. `recent` is false for one that has been silent for $lookback.

WITH running AS (
    SELECT host, agent_id, max(started_at) AS started_at, arg_max(last_tool, started_at) AS last_tool
    FROM turns WHERE outcome = 'open' GROUP BY ALL
),
asks AS (
    SELECT host, agent_id, arg_min(concat_ws(': ', kind, text), since) AS asks
    FROM waits WHERE ended_at IS NULL GROUP BY ALL
),
last_turns AS (
    SELECT host, agent_id, arg_max({outcome: outcome, ending: ending}, started_at) AS last FROM turn_ends GROUP BY ALL
),
broken AS (SELECT host, agent_id, any_value(cause) AS cause FROM bridges WHERE fault IS NOT NULL GROUP BY ALL),
dead AS (SELECT host, agent_id, since AS dead_since, cause AS death FROM dead_agents),
newest AS (SELECT host, agent_id, max(last_active_at) OVER (PARTITION BY host, fleet) AS fleet_active_at FROM agents)
SELECT host, agent_id, agent, title, system, last_active_at,
       CASE WHEN hindrance IN ('disabled', 'stopped') THEN hindrance
            WHEN passive THEN 'passive'
            WHEN blocked_since IS NOT NULL THEN 'blocked'
            WHEN hindrance = 'unreachable' THEN hindrance
            WHEN busy THEN 'busy'
            WHEN dead_since IS NOT NULL THEN 'dead'
            WHEN hindrance IS NOT NULL THEN hindrance
            WHEN witnessed OR ready THEN 'idle'
            ELSE 'unknown' END AS state,
       CASE state WHEN 'disabled' THEN disabled_since WHEN 'blocked' THEN blocked_since
                  WHEN 'busy' THEN coalesce(started_at, busy_at) WHEN 'idle' THEN idle_since
                  WHEN 'failing' THEN idle_since WHEN 'dead' THEN dead_since
       END AS since,
       CASE state WHEN 'blocked' THEN 'on a person''s ' || asks
                  WHEN 'busy' THEN concat_ws(', ', 'silent for ' || say_span(h.now - busy_at),
                      'last tool: ' || last_tool)
                  WHEN 'failing' THEN 'its last turn ' || last.ending
                  WHEN 'dead' THEN CASE WHEN last.outcome = 'died' THEN 'its last turn ' || last.ending
                                        ELSE death END
                  WHEN 'unreachable' THEN coalesce(b.cause, error)
                  WHEN 'passive' THEN 'nothing is meant to wake it'
                  WHEN 'unknown' THEN 'no transcript of it was found'
                  WHEN 'idle' THEN CASE WHEN last.outcome NOT IN ('completed', 'open')
                                        THEN 'its last turn ' || last.ending END
       END AS detail,
       coalesce(greatest(last_active_at, disabled_since) >= fleet_active_at - $lookback, disabled_since IS NULL)
           AS recent
FROM agents JOIN (SELECT host, now FROM hosts) h USING (host) JOIN newest USING (host, agent_id)
LEFT JOIN running USING (host, agent_id) LEFT JOIN asks USING (host, agent_id) LEFT JOIN dead USING (host, agent_id)
LEFT JOIN last_turns USING (host, agent_id) LEFT JOIN broken b USING (host, agent_id)
WHERE registered
ORDER BY host, agent, agent_id;
