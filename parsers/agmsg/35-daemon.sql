-- From 1.6 one daemon, agmsgd, may stand in for watchers and bridges. It tells a session that mail is waiting, and the
-- agent then runs inbox.sh. So it marks nothing read.

CREATE TABLE daemon AS
SELECT i.desired = 'on' AS wanted, o.state, o.executor_pid AS pid, o.last_end_reason,
       coalesce(from_iso(o.last_end_at), from_iso(o.started_at)) AS changed_at,
       coalesce(o.state IN ('starting', 'ready') AND is_alive(p, from_iso(o.started_at)) IS NOT FALSE, false) AS running,
       coalesce(o.place, i.place) AS place
FROM (FROM raw_daemon_intent WHERE gone_at IS NULL) i
LEFT JOIN (FROM raw_daemon_owner WHERE gone_at IS NULL) o ON true LEFT JOIN processes p ON p.pid = o.executor_pid
QUALIFY row_number() OVER (ORDER BY i.op_gen DESC, o.gen DESC) = 1;

-- A project that has chosen another mode is left to that. The last line for it counts.
CREATE TABLE opted_out AS
WITH lines AS (
    SELECT unnest(lines) AS line, generate_subscripts(lines, 1) AS n
    FROM (SELECT string_split(text, e'\n') AS lines FROM run_files WHERE current AND name = 'delivery-choice')
)
SELECT split_part(line, e'\t', 1) AS type, split_part(line, e'\t', 2) AS project FROM lines
GROUP BY ALL HAVING trim(arg_max(split_part(line, e'\t', 3), n), e'\r') <> 'agmsgd';

-- The members that depend on it, and why it cannot tell one of its mail. Once it is switched off, they depend on it
-- until they have a watcher or a bridge again.
CREATE TABLE noticed AS
WITH seats AS (
    SELECT role_of(try(seat ->> 0), try(seat ->> 1)) AS agent, state, reason, place
    FROM (FROM raw_claude_seats UNION ALL BY NAME FROM raw_codex_seats) WHERE gone_at IS NULL
),
members AS (
    SELECT DISTINCT agent FROM registrations ANTI JOIN opted_out USING (type, project)
    WHERE type IN ('claude-code', 'codex')
)
SELECT agent,
       CASE WHEN NOT wanted THEN 'agmsgd is switched off'
            WHEN NOT running THEN 'agmsgd is not running'
            WHEN s.state IN ('blocked', 'unaddressable') THEN 'agmsgd cannot reach its session (' || s.reason || ')'
       END AS obstacle,
       CASE WHEN wanted AND running THEN cite(s.place, NULL, concat_ws(': ', s.state, s.reason))
            ELSE cite(d.place, changed_at, obstacle) END AS evidence
FROM members CROSS JOIN daemon d LEFT JOIN seats s USING (agent)
WHERE (wanted OR s.state = 'addressable') AND s.state IS DISTINCT FROM 'bridged'
  AND agent IN (SELECT agent FROM role_sessions)
  AND agent NOT IN (SELECT agent FROM listeners WHERE listening)
  AND agent NOT IN (SELECT agent FROM bridge_pids b LEFT JOIN processes p USING (pid)
                    WHERE coalesce(is_alive(p, b.modified_at), NOT wanted))
QUALIFY row_number() OVER (PARTITION BY agent ORDER BY s.state NULLS LAST) = 1;

-- Its service manager starts it again within moments, so it is down only once mail has waited for it.
CREATE TABLE daemons AS
WITH waiting AS (
    SELECT list(DISTINCT agent) AS agents, max(read_at) AS read_at, min(sent_at) FILTER (unread) AS waiting_since
    FROM stored SEMI JOIN noticed USING (agent)
)
SELECT 'daemon' AS name, 'agmsgd is not running' || coalesce(' (' || last_end_reason || ')', '') AS problem,
       least(greatest(changed_at, read_at), waiting_since) AS last_seen_at, agents,
       cite(place, changed_at, CASE WHEN state IN ('starting', 'ready') THEN 'its process, pid ' || pid || ', is gone'
                                    ELSE 'it is switched on, and its state is ' || state END) AS evidence
FROM daemon, waiting WHERE wanted AND NOT running AND waiting_since <= sweep_now() - INTERVAL 1 MINUTE;
