-- Whose sessions are alive, and whose watchers. A copy has no process table, so there only the watcher's log tells.

-- A process that began after the file was written has only been given the same pid.
CREATE MACRO is_alive(process, written_at) AS
    process.running AND NOT coalesce(process.started_at > written_at + INTERVAL 2 SECONDS, false);

CREATE TABLE last_words AS
SELECT token, min(ts) AS died_at, arg_min(cite(place, ts, text), ts) AS evidence
FROM (SELECT *, coalesce(stamp, from_iso(split_part(text, ' ', 1))) AS ts FROM raw_watcher)
WHERE ts IS NOT NULL AND by_now(ts) GROUP BY ALL;

CREATE TABLE listening_watchers AS
SELECT w.*, is_alive(p, w.modified_at) AS alive FROM watchers w LEFT JOIN processes p USING (pid);

-- A token with no pid in it is alive while a living process is attached to it.
CREATE TABLE owners AS
WITH attached AS (
    SELECT session_in(token) AS token, bool_or(running) AS running FROM instances JOIN processes USING (pid)
    GROUP BY ALL
)
SELECT l.*, pid_in(l.token) AS pid, d.died_at, d.evidence AS death_evidence,
       p.running AND NOT is_alive(p, l.modified_at) AS pid_reused,
       CASE WHEN pid_reused THEN 'its pid now belongs to a process that started after the lock was taken'
            WHEN p.running AND i.token <> l.token THEN 'its process has moved on to another session'
            WHEN p.running OR a.running THEN NULL
            WHEN d.died_at IS NOT NULL THEN 'its watcher saw the session die'
            WHEN NOT p.running THEN 'no process has its pid'
            WHEN is_live() AND pid_in(l.token) IS NULL THEN 'no running process is attached to its session' END AS gone
FROM locks l
LEFT JOIN processes p ON p.pid = pid_in(l.token)
LEFT JOIN instances i ON i.pid = pid_in(l.token)
LEFT JOIN attached a ON a.token = l.token
LEFT JOIN last_words d ON d.token = l.token
WHERE l.current;

-- After a /clear the process has a new session, and the lock still names the old one.
CREATE TABLE session_owners AS
SELECT session_id, agent, updated_at AS since FROM role_sessions WHERE session_id IS NOT NULL
UNION SELECT session_in(token), agent, modified_at FROM locks
UNION SELECT session_in(token), agent, NULL FROM served
      WHERE by_name AND session_in(token) NOT IN (SELECT session_in(token) FROM locks)
UNION SELECT session_in(i.token), agent, NULL FROM owners JOIN instances i USING (pid)
      WHERE pid_reused IS NOT TRUE AND i.token NOT IN (SELECT token FROM served WHERE by_name);

CREATE TABLE claims AS
SELECT agent, 'lock' AS kind, name AS ref, modified_at AS claimed_at, token AS owner, gone AS owner_gone,
       'the lock on ' || agent AS title, died_at AS owner_gone_at,
       -- A dead owner's lock blocks nothing, unless its pid is in use again and agmsg takes the owner for alive.
       CASE WHEN pid_reused THEN 'rm -- ' || shell_word(place.file) END AS release_fix,
       cite(place, modified_at, token) AS evidence, death_evidence AS owner_evidence
FROM owners;

-- A session that ends properly stops its watcher and gives up its lock. One that leaves either behind has crashed.
CREATE TABLE restarts AS
WITH deaths AS (
    SELECT agent, token, died_at, died_at AS by_time, evidence FROM served s JOIN last_words USING (token)
    -- Its death is nothing to a role that another session held, or was also watching.
    WHERE NOT EXISTS (FROM locks l WHERE l.agent = s.agent AND l.token <> s.token
                        AND coalesce(l.modified_at <= died_at, NOT by_name) AND coalesce(l.replaced_at > died_at, true))
      AND (by_name OR NOT EXISTS (FROM served o JOIN listening_watchers w USING (token)
                                  WHERE o.agent = s.agent AND w.alive AND w.modified_at <= died_at))
    UNION ALL
    SELECT agent, token, NULL, NULL, cite(place, NULL, token || ': ' || gone)
    FROM owners WHERE gone IS NOT NULL AND died_at IS NULL AND gone NOT LIKE '%another session'
      AND agent NOT IN (SELECT agent FROM bridge_pids)  -- a bridge reads for that role, and holds no lock
    UNION ALL
    SELECT l.agent, token, NULL, l.replaced_at,
           cite(w.place, NULL, 'the watcher of ' || token || ' died without clearing up')
    FROM locks l JOIN listening_watchers w USING (token) JOIN processes p ON p.pid = pid_in(token)
    WHERE NOT w.alive AND NOT p.running AND token NOT IN (SELECT token FROM last_words UNION SELECT token FROM owners)
),
bounded AS (
    SELECT d.*, coalesce(died_at, (SELECT max(read_at) FROM stored m
                                   WHERE m.agent = d.agent AND m.read_at < coalesce(by_time, 'infinity')),
                         (SELECT max(modified_at) FROM locks l WHERE l.token = d.token)) AS earliest
    FROM deaths d
)
SELECT agent, 'crash' AS cause, earliest, by_time AS latest, epoch_ms(earliest) + 1 AS position, evidence
FROM bounded QUALIFY row_number() OVER (PARTITION BY agent, token ORDER BY by_time) = 1;

-- A live lock makes every other watcher skip the role.
CREATE TABLE listeners AS
SELECT s.agent, bool_or(w.alive AND coalesce(o.token = s.token, true)) AS listening,
       -- A copy has only the pid files to go by.
       bool_or(coalesce(w.alive, true) AND coalesce(o.token = s.token, true)) AS may_be_listening,
       CASE WHEN bool_or(coalesce(w.alive, true)) AND NOT may_be_listening
            THEN any_value({session: session_in(o.token), evidence: cite(o.place, o.modified_at, o.token)})
       END AS shut_out_by,
       arg_min(cite(w.place, w.modified_at, 'the watcher, pid ' || w.pid || ', is gone'), w.modified_at)
           FILTER (NOT w.alive)
           AS dead_watcher
FROM served s JOIN listening_watchers w USING (token)
LEFT JOIN (FROM owners WHERE gone IS NULL OR pid_reused) o USING (agent)
GROUP BY s.agent;

CREATE TABLE hooks AS
SELECT agent, bool_or(found) FILTER (text = 'session-start.sh') AS monitor,
       bool_or(found) FILTER (text = 'check-inbox.sh') AS turn,
       turn AND bool_or(found) FILTER (text = 'PostToolUse' AND ends_with(path, '/hooks.json')) AS between_tools
FROM hook_files JOIN mentions USING (path) GROUP BY agent;

-- The Stop hook is a project's. In a copy, the stamp that it leaves for any member there shows it.
CREATE TABLE polling AS
WITH stamped AS (
    SELECT project, type
    FROM registrations r JOIN run_files f ON f.current AND f.name = nfc_normalize('.lastcheck-' || r.name)
)
SELECT DISTINCT agent FROM registrations LEFT JOIN hooks USING (agent)
WHERE coalesce(turn, (project, type) IN (FROM stamped));

-- Only in monitor mode is an idle agent woken. The hook file says so; failing that, a watcher or bridge that once ran.
CREATE TABLE monitored AS
WITH watched AS (
    SELECT agent FROM served s
    WHERE EXISTS (FROM run_files f WHERE starts_with(f.name, 'watch.' || s.token || '.')
                  OR (f.name LIKE 'ready.%' AND f.first_line = s.token))
       OR token IN (SELECT token FROM last_words)
    UNION SELECT agent FROM registrations r JOIN (SELECT DISTINCT file FROM raw_bridge WHERE present) b
          ON ends_with(nfc_normalize(b.file), nfc_normalize('/codex-bridge.' || r.team || '.' || r.name || '.log'))
    -- With no watcher's trace left, a lock still shows a session that was meant to listen, unless it polled by turn.
    UNION SELECT agent FROM locks WHERE agent NOT IN (FROM polling)
)
SELECT DISTINCT agent FROM registrations LEFT JOIN hooks USING (agent)
WHERE type IN ('claude-code', 'codex', 'opencode', 'grok-build')
  AND (coalesce(monitor, agent IN (FROM watched)) OR agent IN (SELECT agent FROM listeners WHERE listening));
