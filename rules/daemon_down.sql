/*
id = "daemon_down"
severity = "critical"
meaning = """
The server of a fleet, or a host daemon that work is waiting for, is not running; or the sweeps on another host have
stopped. Nothing is delivered or woken there meanwhile. Only a live sweep can tell.
"""
look_alikes = [
  "A restart or a deploy: the fleet showed life a moment ago.",
  "A host that is asleep, with nothing waiting for it.",
  "A copy of a fleet's files, judged with --now.",
]
advice = """
Start it again, and look at the end of its log for why it stopped. If it is running, the source's `url` is wrong.

For another host, run `sweeper doctor` there. If it is sweeping, mend the copy or the mount of its state.
"""
resolution = "It is back, and running again."
needs = ["daemons", "peers"]
absorbs = ["stalled_assignment", "undelivered_message", "orphaned_claim", "lost_wake"]
probes = true

[settings]
grace = { default = "1m", about = "How long after a fleet's last sign of life its server may fail to answer" }
*/

-- 1. A fleet's server or host daemon that is not running.
CREATE TABLE down AS
WITH signs AS (
    -- Any event in the fleet shows that its server lived, but says nothing of a daemon.
    SELECT d.*, s.kind, s.path,
           CASE WHEN name = 'server' THEN greatest(d.last_seen_at, s.last_event_at) ELSE d.last_seen_at END AS since
    FROM daemons d JOIN sources s USING (source)
    QUALIFY row_number() OVER (PARTITION BY source, name ORDER BY d.last_seen_at NULLS FIRST) = 1
),
-- One that showed life a moment ago may be restarting.
overdue AS (SELECT signs.* FROM signs, defaults WHERE coalesce(since <= sweep_now() - grace OR is_ahead(since), true))
-- While the server is down nothing can be known of its other parts.
SELECT source || ' ' || name AS key, * FROM overdue
QUALIFY name = 'server' OR NOT bool_or(name = 'server') OVER (PARTITION BY source);

-- The work that it holds up. None is owed: nothing can be delivered until it is back.
CREATE TABLE items AS
WITH cut_off AS (
    -- One that lists no agents serves the whole fleet.
    SELECT d.key, d.since, a.agent_id FROM down d JOIN agents a ON a.fleet = d.source
    WHERE coalesce(list_contains(d.agents, a.agent), true) AND a.disabled_since IS NULL
),
-- An unseen message from well before it went down was lost in some other way, unless the fleet still holds it.
held_up AS (
    SELECT key, message_id AS id, 'message' AS kind, agent_id, body AS text, sender, sent_at AS "time",
           CASE fate WHEN 'running' THEN 'its turn was open when that happened'
                ELSE 'it is waiting to be delivered' END AS note
    FROM cut_off JOIN messages USING (agent_id)
    WHERE fate IN ('running', 'unseen') AND purpose NOT IN ('sweeper', 'automatic') AND waits_for IS NULL
      AND (fate = 'running' OR held IS NOT NULL OR sent_at >= since - INTERVAL 1 MINUTE)
),
missed_wakes AS (
    SELECT key, wake_id, 'wake', agent_id, prompt, schedule, fired_at, 'it was due, and the scheduler was not running'
    FROM cut_off JOIN undelivered_wakes USING (agent_id)
    WHERE outcome = 'missed' AND excuse IS NULL AND fired_at >= since
)
FROM held_up UNION ALL FROM missed_wakes;

-- 2. Another host whose sweeps have stopped. A date far ahead counts too, since it would hide a stop until then.
CREATE TABLE silent_peers AS
SELECT 'peer ' || path AS key, *, coalesce(is_ahead(last_sweep_at), false) AS ahead FROM peers
WHERE coalesce(abs(epoch(sweep_now() - last_sweep_at)) > max_silence_s, true);

CREATE TABLE findings AS
WITH wrong_clocks AS (
    SELECT *, 'The last sweep on ' || host || ' is dated ' || say_time(last_sweep_at) || ', so one clock is wrong' AS title
    FROM silent_peers WHERE ahead
),
stopped_peers AS (
    SELECT *, 'No sweep has finished on ' || host || coalesce(' since ' || say_time(last_sweep_at), '') AS title
    FROM silent_peers WHERE NOT ahead AND problem IS NULL
),
-- A host that has no name in the config goes by its path, with which the problem begins.
unreadable_peers AS (
    SELECT *, 'The sweeps of ' || CASE WHEN host = path THEN 'another host' ELSE host END || ' cannot be seen: '
                  || problem AS title
    FROM silent_peers WHERE NOT ahead AND problem IS NOT NULL
)
SELECT key, source, true AS proven, since, 'The ' || kind || ' ' || name || ' ' || problem AS title,
       'sweeper does not start a fleet''s processes.' AS reason,
       [{label: 'Install', value: path}, {label: 'Last sign of life', value: say_time(since)}] AS facts
FROM down
UNION ALL  -- A host whose state cannot be read may be sweeping all the same, so it is only suspected.
SELECT key, NULL, problem IS NULL, last_sweep_at, title, 'Lost work on that host goes unnoticed meanwhile.',
       [{label: 'Its state', value: path}]
FROM (FROM wrong_clocks UNION ALL FROM stopped_peers UNION ALL FROM unreadable_peers);

CREATE TABLE proofs AS
SELECT key, evidence, 'The sign that it is down' AS note FROM down
UNION ALL
SELECT key, cite({file: path, locator: 'its newest sweep'}, last_sweep_at,
                 coalesce(problem, 'exit status ' || exit_status)),
       'The last that is known of that host'
FROM silent_peers;
