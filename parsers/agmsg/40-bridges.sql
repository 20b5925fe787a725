-- What each Codex bridge has done. Its log has no times and no message ids, and holds the agent's own words too.

-- From 1.2 each line starts with the bridge's pid. In 1.1 a line may be glued to the end of the agent's text.
CREATE TABLE written AS
WITH lines AS (
    SELECT *, try_cast(regexp_extract(before, '^\[([0-9]+)\] $', 1) AS BIGINT) AS pid,
           nfc_normalize(regexp_replace(regexp_extract(file, '/codex-bridge\.([^/]*)\.log$', 1), '\.([^.]*)$', '/\1'))
               AS agent,
           event IN ('turn_completed', 'turn_failed', 'turn_quiet') AS ends_turn,
           event IN ('bridge_started', 'thread_made', 'thread_found') AS begins
    FROM raw_bridge WHERE present
)
SELECT agent, position, event, pid, detail, thread, text, ends_turn, begins, written_after, written_before,
       cite_between(place, written_after, written_before, text) AS evidence
FROM lines
WHERE pid IS NOT NULL OR before = '' OR ends_turn OR event = 'server_closed';

-- Behind a prefix that no reader knows every line looks quoted. But an agent speaks only once its bridge has armed.
INSERT INTO problems
SELECT file || ': its lines have a prefix that sweeper does not know; remove it, or mend the agmsg parser'
FROM raw_bridge WHERE present AND event = 'armed'
GROUP BY file HAVING NOT bool_or(regexp_matches(before, '^(\[[0-9]+\] )?$'));

-- Between a turn's start and its end, only another process's lines are a bridge's. The rest is quoted.
CREATE TABLE lines AS
WITH marks AS (
    SELECT *,
           last_value(CASE WHEN event = 'turn_started' OR ends_turn OR begins THEN event END IGNORE NULLS)
               OVER behind AS last_mark,
           first_value(CASE WHEN event = 'turn_started' OR ends_turn OR begins THEN ends_turn END IGNORE NULLS)
               OVER ahead AS will_end,
           max(pid) OVER (PARTITION BY agent ORDER BY position) IS NOT NULL AS prefixed_log
    FROM written
    WINDOW behind AS (PARTITION BY agent, pid ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
           ahead AS (PARTITION BY agent, pid ORDER BY position ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
)
SELECT * EXCLUDE (last_mark, will_end, prefixed_log) FROM marks
WHERE (pid IS NOT NULL OR NOT prefixed_log)
  AND (last_mark IS DISTINCT FROM 'turn_started' OR ends_turn OR begins OR event = 'turn_started'
       OR (will_end IS NOT TRUE AND (pid IS NOT NULL OR will_end IS FALSE OR event IN ('armed', 'server_closed'))));

-- Arming says nothing: it precedes each failure too. Arming twice running means that a whole wait went well.
CREATE TABLE steps AS
SELECT *, lead(event) OVER in_process AS next_event, lead(detail) OVER in_process AS next_detail,
       lead(evidence) OVER in_process AS next_evidence,
       lead(event, 2) OVER in_process AS third_event,
       event = 'turn_started' OR (event = 'armed' AND lag(event) OVER in_process IS NOT DISTINCT FROM 'armed') AS works,
       event IN ('stopped', 'handler_failed', 'server_closed', 'server_refused', 'no_identity', 'thread_taken')
           AS stops,
       stops OR event IN ('lock_skipped', 'watch_failed') AS fails
FROM lines WINDOW in_process AS (PARTITION BY agent, pid ORDER BY position);

CREATE VIEW log_events AS
SELECT position, 'bridge_' || replace(event, 'bridge_', '') AS event, agent, written_after AS earliest,
       written_before AS latest,
       text, evidence
FROM steps WHERE event <> 'armed';

CREATE TABLE troubles AS
WITH since_it_worked AS (
    FROM steps QUALIFY position > coalesce(max(position) FILTER (works) OVER (PARTITION BY agent), 0)
)
SELECT agent, count(*) FILTER (stops) AS stops, min(written_after) AS began_after, min(written_before) AS began_by,
       max(written_before) AS failed_at, max(position) AS last_position,
       arg_min(evidence, position) AS first_evidence, arg_max(evidence, position) AS evidence,
       arg_max({event: event, detail: detail, thread: thread, evidence: evidence}, (event <> 'stopped', position))
           AS cause
FROM since_it_worked WHERE fails GROUP BY agent HAVING count(*) FILTER (stops) > 0;

-- Two bridges on one role take turns in the log.
CREATE TABLE doubles AS
WITH recent AS (
    FROM steps WHERE pid IS NOT NULL AND event IN ('armed', 'woke', 'turn_started', 'turn_completed')
    QUALIFY row_number() OVER (PARTITION BY agent ORDER BY position DESC) <= 12
),
spans AS (
    SELECT agent, pid, min(position) AS first, max(position) AS last, arg_max(evidence, position) AS evidence
    FROM recent LEFT JOIN processes p USING (pid)
    WHERE p.running IS NOT FALSE AND coalesce(contains(p.command, 'bridge'), true) GROUP BY ALL
)
SELECT agent, a.pid AS one, b.pid AS other, a.evidence AS first_evidence, b.evidence
FROM spans a JOIN spans b USING (agent) WHERE a.pid < b.pid AND a.first < b.last AND b.first < a.last
QUALIFY row_number() OVER (PARTITION BY agent ORDER BY b.last DESC) = 1;

CREATE TABLE bridge_states AS
WITH tails AS (
    SELECT agent, arg_max(event, position) AS last_event, max(written_before) AS written_at,
           arg_max(evidence, position) AS evidence,
           arg_max(event = 'woke', position)
               FILTER (event = 'turn_started' OR (event = 'woke' AND next_event = 'handler_failed')) AS last_was_refused
    FROM steps GROUP BY agent
),
pids AS (SELECT agent, bool_or(is_alive(p, b.modified_at)) AS alive
         FROM bridge_pids b LEFT JOIN processes p USING (pid) GROUP BY ALL),
armed AS (SELECT agent, max(if_by_now(updated_at)) AS armed_at FROM role_sessions WHERE current GROUP BY ALL)
SELECT t.*, armed_at, CASE WHEN is_live() THEN coalesce(alive, false) ELSE pids.agent IS NOT NULL END AS running
FROM tails t LEFT JOIN pids USING (agent) LEFT JOIN armed USING (agent)
ANTI JOIN noticed USING (agent);  -- the log stays when agmsgd takes over

CREATE TABLE bridges AS
WITH judged AS (
    SELECT s.agent, t.* EXCLUDE (agent), s.armed_at, d.one, d.other, o.place AS lock, o.pid_reused,
           coalesce(s.running AND s.last_was_refused, false) AS refuses_turns,
           o.modified_at AS locked_at,
           coalesce(o.token, regexp_extract(t.cause.detail, '\(([^()]*)\)', 1)) AS token,
           coalesce(t.evidence, d.evidence, s.evidence) AS last_evidence, d.first_evidence AS twin_evidence,
           CASE WHEN NOT s.running AND s.agent NOT IN (FROM monitored) THEN NULL  -- the log of a mode that it has left
                -- One stop, and a new bridge that has armed and not failed: that is the launcher doing its job.
                WHEN t.stops = 1 AND s.running AND s.last_event = 'armed' AND t.cause.event <> 'thread_taken'
                     AND (t.cause.event <> 'lock_skipped' OR o.token IS NULL) THEN NULL
                WHEN s.running AND s.last_event = 'armed' AND t.cause.event IN ('server_closed', 'server_refused')
                    THEN NULL
                WHEN t.cause.event = 'lock_skipped' THEN 'lock'
                WHEN t.cause.event = 'handler_failed' THEN 'refused'
                WHEN t.cause.event IN ('server_closed', 'server_refused') THEN 'server_gone'
                WHEN t.cause.event = 'thread_taken' THEN 'thread_taken'
                WHEN t.agent IS NOT NULL OR NOT s.running THEN 'failing'
                WHEN d.agent IS NOT NULL THEN 'doubled' END AS fault
    FROM bridge_states s LEFT JOIN troubles t USING (agent) LEFT JOIN doubles d USING (agent)
    LEFT JOIN owners o USING (agent)
    QUALIFY row_number() OVER (PARTITION BY s.agent ORDER BY o.gone NULLS FIRST) = 1
)
SELECT agent, fault, stops, refuses_turns,
       coalesce(began_after, CASE WHEN fault = 'lock' THEN locked_at END) AS since,
       -- A copy has no mtimes. But each new bridge rewrites the role's record once it has armed.
       CASE WHEN fault <> 'doubled' THEN coalesce(failed_at,
           CASE WHEN stops > 1 AND fault <> 'server_gone' THEN armed_at END) END AS failed_at,
       CASE fault
           WHEN 'lock' THEN 'it skips its own inbox, because '
               || coalesce(parse_filename(lock.file), 'a lock that has since gone')
                            || CASE WHEN lock IS NULL THEN ' was' ELSE ' is' END || ' held by session ' || token
           WHEN 'refused' THEN 'Codex refused a turn (' || judged.cause.detail || ')'
           WHEN 'server_gone' THEN 'its app-server is gone (' || judged.cause.detail || ')'
           WHEN 'thread_taken' THEN 'another process is writing to its thread, ' || judged.cause.thread
           WHEN 'doubled' THEN 'two bridges serve it (pids ' || one || ' and ' || other
               || '), so a message may be worked on twice'
           WHEN 'failing' THEN coalesce(regexp_replace(judged.cause.evidence.excerpt, '^.*?codex-bridge: ', ''),
                                        'its process is gone, and its log gives no reason') END AS cause,
       CASE fault
           WHEN 'lock' THEN coalesce('rm -- ' || shell_word(lock.file), 'Nothing: the next bridge should find no lock')
           WHEN 'doubled' THEN 'End the one that run/codex-bridge.' || replace(agent, '/', '.')
               || '.pid does not name, once you have checked its command line'
           WHEN 'thread_taken' THEN 'Close the other Codex session that has this thread open'
           WHEN 'failing' THEN 'Run scripts/doctor.sh, and read the end of the bridge''s log'
           ELSE 'Start Codex again through codex-monitor.sh' END AS fix,
       CASE WHEN fault = 'lock' AND lock IS NOT NULL AND pid_reused
                THEN 'None: its owner is gone, and only its pid is in use again'
            WHEN fault = 'lock' AND lock IS NOT NULL
                THEN 'Its owner is alive, so two sessions may then serve this role and do its work twice. '
                     || 'Keep a copy: it is the evidence'
       END AS risk,
       last_evidence AS evidence, coalesce(first_evidence, twin_evidence) AS first_evidence,
       CASE WHEN fault = 'lock' AND lock IS NOT NULL THEN cite(lock, locked_at, token) ELSE judged.cause.evidence END
                AS cause_evidence
FROM judged;
