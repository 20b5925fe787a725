-- The agents and the work that the rules look at. As for them, the look-back $1 runs from a fleet's last event.

WITH reach AS (
    SELECT agent_id, least(sweep_now(), max(last_event_at)) - $1 AS since
    FROM (SELECT agent_id, unnest(sources) AS source FROM agents) JOIN sources USING (source) GROUP BY ALL
),
judged AS (
    SELECT kind, state, stage, given_at FROM work LEFT JOIN reach r USING (agent_id)
    WHERE given_at >= coalesce(r.since, sweep_now() - $1)
),
kinds AS (
    SELECT {kind: kind, total: count(*), done: count(*) FILTER (state = 'done'),
            withdrawn: count(*) FILTER (state = 'withdrawn'), lost: count(*) FILTER (state = 'lost'),
            under_way: count(*) FILTER (state IN ('waiting', 'running') AND stage NOT IN ('unseen', 'received')),
            unknown: count(*) FILTER (state IN ('waiting', 'running') AND stage IN ('unseen', 'received'))} AS tally
    FROM judged GROUP BY kind
),
expected AS (
    SELECT agent, witnessed, coalesce(last_active_at >= since, false) AS active, passive, disabled_since
    FROM agents LEFT JOIN reach USING (agent_id) WHERE registered AND agent <> $2
)
SELECT (SELECT min(given_at) FROM judged) AS since,
       (SELECT coalesce(list(tally ORDER BY tally.total DESC, tally.kind), []) FROM kinds) AS work,
       coalesce(list(agent ORDER BY agent) FILTER (witnessed AND active), []) AS agents,
       coalesce(list(agent ORDER BY agent) FILTER (NOT witnessed AND NOT passive AND disabled_since IS NULL), [])
           AS unwitnessed
FROM expected;
