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

-- While the server is down nothing can be known of its other parts.
CREATE TABLE down AS
WITH signs AS (
    SELECT d.*, s.kind, s.path, greatest(d.last_seen_at, s.last_event_at) AS alive_at
    FROM daemons d JOIN sources s USING (source)
    QUALIFY row_number() OVER (PARTITION BY source, name ORDER BY d.last_seen_at NULLS FIRST) = 1
)
SELECT source || ' ' || name AS key, signs.*, CASE WHEN name = 'server' THEN alive_at ELSE last_seen_at END AS since
FROM signs, defaults WHERE coalesce(since <= sweep_now() - grace OR is_ahead(since), true)
QUALIFY name = 'server' OR NOT bool_or(name = 'server') OVER (PARTITION BY source);

CREATE TABLE cut_off AS
SELECT d.key, d.since, a.agent_id FROM down d JOIN agents a ON a.fleet = d.source
WHERE coalesce(list_contains(d.agents, a.agent), true) AND a.disabled_since IS NULL;

CREATE TABLE items AS
SELECT key, message_id AS id, 'message' AS kind, agent_id, body AS text, sender, sent_at AS "time",
       CASE fate WHEN 'running' THEN 'its turn was open when that happened' ELSE 'it is waiting to be delivered' END
                AS note
FROM cut_off JOIN messages USING (agent_id)
WHERE purpose NOT IN ('sweeper', 'automatic') AND waits_for IS NULL
  AND (fate = 'running' OR (fate = 'unseen' AND (held IS NOT NULL OR sent_at >= since - INTERVAL 1 MINUTE)))
UNION ALL
SELECT key, wake_id, 'wake', agent_id, prompt, schedule, fired_at, 'it was due, and the scheduler was not running'
FROM cut_off JOIN undelivered_wakes USING (agent_id) WHERE outcome = 'missed' AND excuse IS NULL AND fired_at >= since;

CREATE TABLE silent_peers AS
SELECT 'peer ' || path AS key, * FROM peers
WHERE coalesce(abs(epoch(sweep_now() - last_sweep_at)) > max_silence_s, true);

CREATE TABLE findings AS
SELECT key, source, true AS proven, since, 'The ' || kind || ' ' || name || ' ' || problem AS title,
       'sweeper does not start a fleet''s processes.' AS reason,
       [{label: 'Install', value: path}, {label: 'Last sign of life', value: say_time(since)}] AS facts
FROM down
UNION ALL
SELECT key, NULL, problem IS NULL, last_sweep_at,
       CASE WHEN is_ahead(last_sweep_at)
                THEN 'The last sweep on ' || host || ' is dated ' || say_time(last_sweep_at) || ', so one clock is wrong'
            WHEN problem IS NULL THEN 'No sweep has finished on ' || host
            || coalesce(' since ' || say_time(last_sweep_at), '')
            -- A host that has no name in the config goes by its path, with which the problem begins.
            ELSE 'The sweeps of ' || CASE WHEN host = path THEN 'another host' ELSE host END || ' cannot be seen: '
                 || problem END,
       'Lost work on that host goes unnoticed meanwhile.', [{label: 'Its state', value: path}]
FROM silent_peers;

CREATE TABLE proofs AS
SELECT key, evidence, 'The sign that it is down' AS note FROM down
UNION ALL
SELECT key, cite({file: path, locator: 'its newest sweep'}, last_sweep_at,
                 coalesce(problem, 'exit status ' || exit_status)),
       'The last that is known of that host'
FROM silent_peers;
