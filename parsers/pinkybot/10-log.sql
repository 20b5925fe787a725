-- api.log has no times. Some lines have a row each in a database, in the same order, and take their time from it.

CREATE VIEW stored_messages AS SELECT *, from_epoch(timestamp) AS sent_at FROM raw_messages WHERE epoch_in_view(timestamp);
CREATE TABLE message_heads AS
SELECT id, from_session, to_session, from_epoch(timestamp) AS sent_at, seen_at FROM raw_messages;
CREATE VIEW all_activity AS
SELECT id, agent_name, event_type, title, place, created_at, from_epoch(created_at) AS ts,
       nullif(regexp_extract(title, '(?s)^Schedule ''(.*)''', 1), '') AS schedule
FROM raw_activity;
CREATE TABLE activity AS
FROM all_activity
WHERE epoch_in_view(created_at) AND (event_type LIKE 'schedule_%' OR event_type IN ('agent_stop', 'context_restart'));

-- The log is rotated and the databases are not, so lines and rows are paired from the end. The databases were read a
-- moment after the log, and rows from that moment have no line yet.
CREATE TABLE stored_rows AS
WITH both_tables AS (
    SELECT 'message_stored' AS event, to_session AS agent, from_session AS subject, id, sent_at AS ts FROM message_heads
    UNION ALL
    SELECT CASE event_type WHEN 'agent_stop' THEN 'agent_stopped' ELSE 'wake_fired' END, agent_name,
           coalesce(schedule, ''), id, ts
    FROM all_activity WHERE event_type IN ('schedule_fired', 'agent_stop')
)
SELECT key_of(event || '/' || agent || '/' || subject) AS series, id, ts,
       row_number() OVER (PARTITION BY series ORDER BY ts DESC, id DESC) AS from_end
FROM both_tables
WHERE NOT is_live() OR ts <= coalesce((SELECT max(read_at) FROM facts.files
                                       WHERE stream = 'api' AND starts_with(path, source_path() || '/')), 'infinity');

CREATE TABLE twinned_lines AS
SELECT position, seen_at, key_of(event || '/' || agent || '/' || coalesce(sender, schedule, '')) AS series FROM raw_api
WHERE event IN ('message_stored', 'wake_fired', 'agent_stopped');

CREATE TABLE pairs AS
SELECT position, seen_at, id AS row_id, ts
FROM (SELECT *, row_number() OVER (PARTITION BY series ORDER BY position DESC) AS from_end FROM twinned_lines)
JOIN stored_rows USING (series, from_end);

-- A window begins with the last line whose row is out of its view.
CREATE TABLE out_of_view AS
SELECT coalesce(max(position), 0) - 1 AS position FROM pairs
WHERE NOT in_view(ts) AND position < (SELECT coalesce(min(position), 9e18) FROM pairs WHERE in_view(ts));

CREATE TABLE late_evidence AS
SELECT NULL FROM message_heads WHERE is_late(seen_at, sent_at)
UNION ALL SELECT NULL FROM pairs WHERE is_late(seen_at, ts)
UNION ALL SELECT NULL FROM raw_activity WHERE is_late(seen_at, from_epoch(created_at))
UNION ALL SELECT NULL FROM raw_chats WHERE is_late(seen_at, from_epoch(timestamp));

CREATE TABLE log_lines AS
SELECT position, place, text, event, agent, sender, schedule, detail, count, row, stamp, written_after, written_before
FROM raw_api
WHERE position > (FROM out_of_view) OR event = 'daemon_dir'
   -- A start is a crash only if no shutdown came before it.
   OR position = (SELECT max(position) FROM raw_api
                  WHERE position <= (FROM out_of_view) AND event IN ('daemon_started', 'daemon_stopping'));

-- fired_at is the fire's time, not the line's; with an age beside it, the sum is the line's own.
CREATE TABLE anchored AS
SELECT position, written_after, written_before, p.row_id,
       coalesce(
           l.stamp, p.ts, from_epoch(t.created_at),
           CASE WHEN contains(l.text, 'age_s=') THEN from_epoch(
               try_cast(regexp_extract(l.text, '(?:fired_at|head_started_at)=(\d{10}[0-9.]*)', 1) AS DOUBLE)
               + try_cast(regexp_extract(l.text, ' (?:oldest_)?age_s=([0-9.]+)', 1) AS DOUBLE)) END
       ) AS anchor
FROM log_lines l
LEFT JOIN pairs p USING (position)
LEFT JOIN raw_tasks t ON t.id = CASE WHEN l.event = 'task_created' THEN try_cast(l.row AS BIGINT) END;

CREATE TABLE timed_lines AS
SELECT l.* EXCLUDE (place, stamp, written_before), row_id, earliest, latest,
       cite_between(place, earliest, latest, text) AS evidence
FROM log_lines l JOIN with_time_bounds('anchored') b USING (position);
DROP TABLE log_lines;

CREATE VIEW log AS FROM timed_lines WHERE by_now(earliest) AND by_now(latest);
CREATE VIEW log_events AS SELECT position, event, agent, earliest, latest, text, evidence FROM log;

-- A write that the log records and the database lacks means that the daemon writes to a WAL which someone deleted.
CREATE TABLE problems AS
WITH rows_by_pair AS (
    SELECT from_session AS sender, to_session AS agent, count(*) AS stored, max(seen_at) AS last_seen_at
    FROM message_heads GROUP BY ALL
),
lines_by_pair AS (
    SELECT sender, agent, count(*) AS logged, max(position) AS position, max(written_after) AS written_after
    FROM raw_api WHERE event = 'message_stored' AND detail = 'direct' GROUP BY ALL
),
this_run AS (SELECT coalesce(max(position), 0) AS position FROM timed_lines WHERE event = 'daemon_started')
SELECT source_path() || '/data: the log records messages from ' || any_value(sender)
           || ' that the database does not hold.'
           || ' The daemon may be writing to a deleted WAL: do not restart it before you have saved its open files'
               AS problem,
       any_value(evidence) AS evidence
FROM lines_by_pair LEFT JOIN rows_by_pair USING (sender, agent)
JOIN (SELECT position, evidence FROM timed_lines) USING (position)
WHERE position > (FROM this_run) AND (logged > coalesce(stored, 0) OR written_after > last_seen_at)
  AND EXISTS (FROM raw_agents)
  -- A database that could never be read has an error of its own.
  AND EXISTS (FROM facts.files WHERE stream = 'messages' AND starts_with(path, source_path()))
HAVING count(*) > 0;

CREATE VIEW signs_of_wakes AS
SELECT 1 FROM raw_schedules_history UNION ALL SELECT 1 FROM raw_wake_ledger_history
UNION ALL SELECT 1 FROM activity WHERE event_type LIKE 'schedule_%';
