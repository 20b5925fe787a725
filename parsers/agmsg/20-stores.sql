-- Every message once, and whether agmsg would call it unread, in each generation of its storage.

-- The jsonl driver's lines, with the events that a remote sync wrapped in them.
CREATE TABLE journal AS
WITH pulled AS (
    SELECT file, line, place, n, entry -> 'local_event' AS event
    FROM (SELECT *, unnest(json_extract(pulled, '$[*]')) AS entry, unnest(range(json_array_length(pulled)::BIGINT)) AS n
          FROM raw_journal WHERE type = 'sync_pull_commit' AND present)
    WHERE (entry ->> 'status') = 'imported'
),
every AS (
    SELECT file, line, place, NULL AS n, type, id, team, from_agent, to_agent, body, msg_id, agent, "at"
    FROM raw_journal WHERE present
    UNION ALL
    SELECT file, line, place, n, event ->> 'type', event ->> 'id', event ->> 'team', event ->> 'from', event ->> 'to',
           event ->> 'body', event ->> 'msg_id', event ->> 'agent', event ->> 'at'
    FROM pulled
)
SELECT *, count(*) FILTER (type = 'message_sent') OVER (PARTITION BY file ORDER BY line, n) AS seq FROM every;

CREATE TABLE events AS
SELECT file, place, seq, type, id, team, from_agent, to_agent, body, msg_id, agent, from_iso("at") AS ts, legacy_id,
       {stream: 'events', file: file, key: seq::VARCHAR, "column": 'body'}::origin AS origin
FROM raw_events WHERE gone_at IS NULL
UNION ALL
SELECT file, place, seq, type, id, team, from_agent, to_agent, body, msg_id, agent, from_iso("at"), NULL,
       {stream: 'journal', file: file, key: line::VARCHAR,
        path: coalesce('messages.' || n || '.local_event.', '') || 'body'}::origin
FROM journal;

CREATE TABLE cursors AS
SELECT file, team, agent, local_position FROM raw_cursors WHERE gone_at IS NULL
UNION ALL
SELECT replace(file, '/read-cursors.tsv', '/events.jsonl'), cells[1], cells[2], try_cast(cells[3] AS BIGINT)
FROM (SELECT file, string_split(unnest(string_split(text, e'\n')), e'\t') AS cells FROM raw_journal_cursors
      WHERE gone_at IS NULL);

-- The upgrade to 1.2 writes a read for every older row, whether or not it was read.
CREATE TABLE reads AS
SELECT file, team, agent AS to_agent, msg_id, min(ts) AS read_at, arg_min(place, ts) AS place,
       bool_and(starts_with(id, 'read-cursor-v1:')) AS adopted
FROM events WHERE type = 'message_read' AND by_now(ts) GROUP BY ALL;

-- An idle poll moves the cursor too, and a cursor has no time: in a copy, a read after --now may be behind it.
CREATE TABLE from_events AS
WITH later_reads AS (SELECT file, msg_id FROM events WHERE type = 'message_read' AND NOT by_now(ts)),
tops AS (SELECT file, max(seq) AS top FROM events GROUP BY ALL)
SELECT file, team, from_agent, to_agent, e.id AS ref, [legacy_id::VARCHAR] AS other_refs, body, ts AS sent_at, seq,
       e.place,
       origin, r.read_at, r.place AS read_place, coalesce(adopted, false) AS adopted,
       r.msg_id IS NULL AND (seq > coalesce(local_position, 0) OR (file, e.id) IN (FROM later_reads)) AS unread,
       r.msg_id IS NULL AND coalesce(local_position > top, false) AS hidden
FROM (SELECT *, id AS msg_id_ FROM events WHERE type = 'message_sent' AND seq > 0) e
JOIN tops USING (file)
LEFT JOIN (SELECT * RENAME (msg_id AS msg_id_), msg_id FROM reads) r USING (file, team, to_agent, msg_id_)
LEFT JOIN (SELECT * RENAME (agent AS to_agent) FROM cursors) c USING (file, team, to_agent);

-- Before 1.1.11 the watcher set no read_at. Its own position is all that shows what it streamed.
CREATE TABLE streamed AS
SELECT agent, max(try_cast(first_line AS BIGINT)) AS last_id
FROM run_files f JOIN served s ON f.name = 'watch.' || s.token || '.watermark'
WHERE EXISTS (FROM raw_version
              WHERE gone_at IS NULL AND regexp_matches(text, '^v?(0\.|1\.0\.|1\.1\.([0-9]|10)([^0-9]|$))'))
GROUP BY ALL;

CREATE TABLE from_legacy AS
SELECT l.file, l.team, from_agent, l.to_agent, l.id::VARCHAR AS ref, body, from_iso(created_at) AS sent_at, l.id AS seq,
       l.place,
       {stream: 'legacy', file: l.file, key: l.id::VARCHAR, "column": 'body'}::origin AS origin,
       coalesce(if_by_now(from_iso(l.read_at)), r.read_at) AS read_at, coalesce(r.place, l.place) AS read_place,
       l.read_at IS NULL AND coalesce(r.adopted, false) AS adopted,
       coalesce(if_by_now(from_iso(l.read_at)), r.read_at) IS NULL AND l.id > coalesce(s.last_id, 0) AS unread,
       false AS hidden
FROM raw_legacy l
LEFT JOIN reads r ON r.file = l.file AND r.team = l.team AND r.to_agent = l.to_agent AND r.msg_id = l.id::VARCHAR
LEFT JOIN streamed s ON s.agent = role_of(l.team, l.to_agent)
WHERE l.gone_at IS NULL
  AND NOT EXISTS (FROM events e WHERE e.file = l.file AND e.legacy_id = l.id AND e.seq > 0 AND e.type = 'message_sent');

-- A move to a team's own store may leave rows in both, and the roster decides. After a change of driver the store
-- that was written last is the one in use.
CREATE TABLE stored AS
WITH placed AS (
    SELECT m.*, role_of(m.team, to_agent) AS agent, role_of(m.team, from_agent) AS sender
    FROM (FROM from_events UNION ALL BY NAME FROM from_legacy) m LEFT JOIN teams t ON t.team = nfc_normalize(m.team)
    WHERE t.team IS NULL OR t.own_store = starts_with(m.file, source_path() || '/db/teams/')
),
in_use AS (SELECT team, arg_max(file, sent_at) AS file FROM placed GROUP BY ALL)
FROM placed SEMI JOIN in_use USING (team, file) WHERE by_now(sent_at);

CREATE TABLE eras AS
SELECT DISTINCT CASE WHEN starts_with(file, source_path() || '/db/teams/') THEN 'per-team stores'
                     WHEN bool_or(name = 'events') THEN 'event log' ELSE 'legacy table' END AS era
FROM raw_schema WHERE gone_at IS NULL AND NOT EXISTS (FROM journal) GROUP BY file
UNION SELECT 'jsonl' FROM journal;

-- A store that is missing or cannot be read is not an empty one.
CREATE TABLE traffic AS
SELECT count(*) AS messages, EXISTS (FROM raw_schema) OR EXISTS (FROM raw_journal_cursors) AS opened
FROM (FROM from_events UNION ALL BY NAME FROM from_legacy);

CREATE TABLE notes AS
SELECT 'its stores hold no message; if AGMSG_STORAGE_PATH puts them elsewhere, sweeper does not see them' AS note
FROM traffic WHERE messages = 0 AND opened;

CREATE TABLE problems AS
SELECT place.file || ': is not a roster that sweeper can read; mend its JSON, or the agmsg parser' AS problem
FROM teams WHERE json_type(config, 'agents') IS DISTINCT FROM 'OBJECT'
UNION ALL
SELECT file || ': has neither a messages nor an events table; the agmsg parser needs mending'
FROM raw_schema WHERE gone_at IS NULL AND NOT EXISTS (FROM raw_journal) AND NOT EXISTS (FROM raw_journal_cursors)
GROUP BY file HAVING NOT bool_or(name IN ('messages', 'events'))
UNION ALL
SELECT file || ': its newest messages are not in a form that sweeper knows; the agmsg parser needs mending'
FROM (FROM from_events UNION ALL BY NAME FROM from_legacy) GROUP BY file
HAVING arg_max(concat(sent_at IS NULL OR team || to_agent || from_agent || body IS NULL), seq) = 'true'
UNION ALL
SELECT file || ': none of its events is of a type that sweeper knows; the agmsg parser needs mending'
FROM events GROUP BY file HAVING count(*) >= 3
    AND NOT bool_or(coalesce(type, '') IN ('message_sent', 'message_read') OR type LIKE 'sync%')
UNION ALL
-- An empty store means "look elsewhere" when something shows that messages have passed, or that no watcher polls it.
SELECT source_path() || '/db: holds no ' || CASE WHEN opened THEN 'message' ELSE 'store that can be read' END
           || ', though agents use this install. If AGMSG_STORAGE_PATH puts the stores elsewhere, give sweeper a '
           || 'folder with links to teams/, run/ and scripts/, and db/ linked to that path'
FROM traffic
WHERE messages = 0
  AND (EXISTS (FROM raw_bridge WHERE event = 'woke')
       OR EXISTS (FROM run_files WHERE name LIKE '%.watermark' AND try_cast(first_line AS BIGINT) > 0)
       OR (EXISTS (FROM run_files WHERE name LIKE '%.filter') AND NOT EXISTS (FROM raw_journal_cursors)
           AND NOT EXISTS (FROM raw_schema WHERE name = 'events') AND NOT EXISTS (FROM teams WHERE own_store)));
