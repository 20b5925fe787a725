-- Each agent's health in each step of `period`, each schedule's record, and what could not be seen.

CREATE TABLE signs AS
WITH sign AS (
    SELECT agent_id, started_at AS "from", last_at AS "to", 'turn' AS what FROM turns
    UNION ALL SELECT agent_id, ended_at, ended_at, 'death' FROM turns WHERE outcome IN ('died', 'failed')
    -- A restart with bounds only is counted where they end.
    UNION ALL SELECT agent_id, coalesce(latest, earliest), coalesce(latest, earliest), 'restart' FROM restarts
              WHERE mishap
    UNION ALL SELECT agent_id, fired_at, fired_at, 'lost' FROM fires WHERE state IN ('lost', 'resent')
    UNION ALL SELECT sender_id, sent_at, sent_at, 'sent' FROM messages WHERE sender_id IS NOT NULL
)
SELECT agent_id, what,
       unnest(range(epoch(greatest("from", start))::BIGINT // step, epoch(least("to", "end"))::BIGINT // step + 1))
           * step AS second
FROM sign, period WHERE "to" >= start AND "from" <= "end";

CREATE TABLE answer AS
SELECT to_json({
    agents: (
        SELECT coalesce(list({
            id: agent_id, name: agent, title: title, system: system, witnessed: witnessed OR passive,
            state: CASE WHEN agent_id IN (SELECT agent_id FROM dead_agents) THEN 'dead'
                        WHEN hindrance IS NOT NULL THEN hindrance
                        WHEN blocked_since IS NOT NULL THEN 'waiting for a person'
                        WHEN busy THEN 'busy' WHEN witnessed THEN 'idle' ELSE 'unknown' END,
            cells: coalesce(cells, [])} ORDER BY agent, agent_id), [])
        FROM agents LEFT JOIN (
            SELECT agent_id, list(cell ORDER BY cell.start) AS cells FROM (
                SELECT agent_id,
                       {start: strftime(make_timestamp(second * 1000000), '%Y-%m-%dT%H:%M:%SZ'),
                        turns: count(*) FILTER (what = 'turn'), sent: count(*) FILTER (what = 'sent'),
                        deaths: count(*) FILTER (what = 'death'), restarts: count(*) FILTER (what = 'restart'),
                        lost_wakes: count(*) FILTER (what = 'lost')} AS cell
                FROM signs GROUP BY agent_id, second
            ) GROUP BY ALL
        ) USING (agent_id)
        WHERE (registered OR cells IS NOT NULL) AND agent NOT IN (SELECT sender FROM period)),
    schedules: (
        SELECT coalesce(list(rate ORDER BY rate.agent, rate.schedule, series), []) FROM (
            SELECT series, {agent: min(agent), schedule: arg_max(schedule, fired_at),
                            delivered: count(*) FILTER (state = 'delivered'),
                            resent: count(*) FILTER (state = 'resent'),
                            lost: count(*) FILTER (state = 'lost'), unknown: count(*) FILTER (state = 'unknown')}
                                AS rate
            FROM fires, period WHERE fired_at >= wakes_since AND state <> 'unwanted' GROUP BY series)),
    sources: (
        SELECT coalesce(list({
            name: source, kind: kind, path: path, notes: notes,
            problems: list_transform(problems, lambda found: found.problem),
            bad_lines: (SELECT coalesce(sum(bad_lines), 0)::BIGINT FROM files f WHERE f.source = s.source AND present)
        } ORDER BY kind, source), [])
        FROM sources s)
})::VARCHAR AS health;
