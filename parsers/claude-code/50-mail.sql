-- What sessions send each other. The model finds each text in its recipient's transcript.
-- only if: FROM signs_of_mail

-- The views of one message are matched by how its text begins.
CREATE MACRO start_of(text) AS key_of(left(squash(text), 60));

CREATE TABLE send_calls AS
SELECT session_id, uuid, recipient, letter AS body, start_of(letter) AS start_key, ts, c.place,
       tool_id IN (SELECT tool_id FROM raw_rows WHERE success AND tool_id IS NOT NULL) AS accepted
FROM (SELECT *, from_iso(timestamp) AS ts FROM raw_rows WHERE letter IS NOT NULL) c JOIN session_files USING (file_id)
WHERE by_now(ts)
QUALIFY row_number() OVER (PARTITION BY uuid ORDER BY position) = 1;

-- A message from another session is queued as soon as the process has it, and a send that fails says so.
CREATE TABLE arrived AS
WITH wrapped AS (
    SELECT session_id, r.place, from_iso(timestamp) AS ts, subtype = 'enqueue' AS queued,
           unnest(regexp_extract_all(set_apart(text), '(?s)<(?:teammate|cross-session)-message .*?\n</[a-z-]+-message>'))
               AS whole
    FROM raw_rows r JOIN session_files USING (file_id)
    WHERE contains(text, '-message ') AND is_mail(text) AND coalesce(subtype = 'enqueue', true)
),
opened AS (
    SELECT *, starts_with(whole, '<cross') AS from_peer,
           regexp_extract(whole, '(?:teammate_id|from-name)="([^"]*)"', 1) AS sender,
           regexp_extract(whole, '(?s)^[^\n]*\n(.*)\n[^\n]*$', 1) AS body
    FROM wrapped
)
SELECT * EXCLUDE (whole), start_of(body) AS start_key, left(md5(ts || whole), 12) AS ref FROM opened
WHERE by_now(ts)
QUALIFY (queued OR count(queued) OVER (PARTITION BY session_id, whole) = 0)
    AND row_number() OVER (PARTITION BY ts, whole ORDER BY session_id) = 1;  -- a fork copies it

-- Newer versions drop an entry as soon as the recipient's process has it, so one that is gone was read.
CREATE TABLE inboxed AS
SELECT team, item AS recipient, entry ->> 'from' AS sender, entry ->> 'text' AS body, from_iso(entry ->> 'timestamp') AS ts,
       start_of(body) AS start_key, try_cast(body AS JSON) ->> 'type' AS type,
       bool_or(current AND (entry ->> 'read') = 'false') AS unread, any_value(place) AS place
FROM (SELECT *, unnest(json_extract(content, '$[*]')) AS entry FROM team_files WHERE kind = 'inbox')
GROUP BY ALL HAVING by_now(ts);

-- The sender's call, the inbox entry and the recipient's row are up to three views of one message.
CREATE TABLE team_mail AS
WITH names AS (SELECT team, name FROM rostered UNION SELECT team, name FROM seats),
calls AS (
    SELECT team, recipient, s.name AS sender, body, start_key, ts, place, false AS unread
    FROM send_calls JOIN seats s USING (session_id) SEMI JOIN names n ON n.team = s.team AND n.name = recipient
    WHERE accepted
),
sent AS (
    SELECT * EXCLUDE (type) FROM inboxed WHERE team IN (SELECT team FROM names)
    UNION ALL BY NAME
    FROM calls c WHERE NOT EXISTS (
        FROM inboxed i
        WHERE i.team = c.team AND i.recipient = c.recipient AND i.sender = c.sender AND i.start_key = c.start_key
          AND i.ts BETWEEN c.ts - INTERVAL 2 SECONDS AND c.ts + INTERVAL 10 MINUTES)
),
seen AS (
    SELECT a.* EXCLUDE (ref, queued, from_peer), coalesce(team, own_team(session_id)) AS team,
           coalesce(name, 'team-lead') AS recipient
    FROM arrived a LEFT JOIN seats USING (session_id) WHERE NOT from_peer
    QUALIFY row_number() OVER (PARTITION BY a.ref ORDER BY starts_with(team, 'session-'), team) = 1
)
SELECT m.* REPLACE (CASE WHEN squash(s.body) = squash(m.body) OR contains(s.body, '[masked]') THEN s.body ELSE m.body END AS body),
       s.session_id
FROM sent m ASOF LEFT JOIN seen s ON s.team = m.team AND s.recipient = m.recipient AND s.sender = m.sender
    AND s.start_key = m.start_key AND s.ts >= m.ts - INTERVAL 2 SECONDS
UNION ALL BY NAME
SELECT *, false AS unread FROM seen s WHERE NOT EXISTS (
    FROM sent m
    WHERE s.team = m.team AND s.recipient = m.recipient AND s.sender = m.sender AND s.start_key = m.start_key
      AND s.ts >= m.ts - INTERVAL 2 SECONDS);

CREATE TABLE teammates AS
WITH known AS (
    SELECT team, name, false AS listed FROM seats WHERE NOT leads
    UNION ALL SELECT team, name, listed FROM rostered WHERE NOT leads
    UNION ALL SELECT team, sender, false FROM team_mail
),
mentioned AS (
    SELECT team, name, bool_or(listed) AS listed, count(listed) = 0 AS unknown
    FROM (FROM known UNION ALL SELECT team, recipient, NULL FROM team_mail)
    ANTI JOIN (FROM rostered WHERE leads) USING (team, name) WHERE name <> 'team-lead' GROUP BY ALL
)
SELECT *, team || '/' || name AS agent,
       greatest((SELECT max(ts) FROM inboxed i WHERE i.team = m.team AND i.sender = m.name AND type = 'shutdown_approved'),
                (SELECT max(exited_at) FROM seats s JOIN exits USING (session_id)
                 WHERE s.team = m.team AND ((s.leads AND NOT cleared) OR s.name = m.name)),
                (SELECT max(seen_at) FROM team_files f WHERE f.team = m.team AND kind = 'config' AND current AND gone))
           AS retired_at
FROM mentioned m;

CREATE TABLE agents AS
SELECT agent, CASE WHEN unknown THEN 'the team has no member of that name' END AS unreachable FROM teammates
WHERE listed OR unknown OR agent IN (SELECT agent FROM seats);

-- A word to a session that is dead is refused, and may have called the work off.
CREATE TABLE peer_mail AS
WITH calls AS (FROM send_calls ANTI JOIN (FROM seats WHERE NOT leads) USING (session_id)),
sent AS (
    SELECT a.*, c.session_id AS sender_session, c.recipient
    FROM (FROM arrived WHERE from_peer) a
    ASOF LEFT JOIN calls c ON c.start_key = a.start_key AND c.ts <= a.ts + INTERVAL 2 SECONDS
)
SELECT m.session_id, ref, sender, sender_session, m.body, m.ts AS sent_at, 'handed' AS handover,
       CASE WHEN r.ts IS NOT NULL THEN 'sender_spoke' END AS doubt, cite(r.place, r.ts, r.body) AS doubt_evidence,
       cite(m.place, m.ts, m.body) AS evidence
FROM sent m ASOF LEFT JOIN (FROM calls WHERE NOT accepted) r
    ON r.session_id = sender_session AND r.recipient = m.recipient AND r.ts > m.ts;

CREATE TABLE messages AS
WITH leads AS (SELECT team, name, session_id, s.started_at, exited_at FROM seats s JOIN sessions USING (session_id) WHERE leads),
typed AS (SELECT *, try_cast(body AS JSON) ->> 'type' AS type FROM team_mail)
SELECT t.agent, CASE WHEN t.agent IS NULL THEN coalesce(m.session_id, l.session_id) END AS session_id,
       -- By its place among equal texts, so that it is the same whichever view is the first to be seen.
       left(md5(concat_ws('|', m.team, sender, left(squash(body), 60), date_trunc('day', ts))), 10) || '-'
           || row_number() OVER (PARTITION BY m.team, recipient, sender, start_key, date_trunc('day', ts) ORDER BY ts) AS ref,
       m.team || '/' || sender AS sender, from_lead.session_id AS sender_session, body, ts AS sent_at,
       CASE WHEN t.agent IS NULL THEN 'reply' END AS purpose, unread, unread AS untraced,
       CASE WHEN NOT unread THEN 'handed' END AS handover,
       CASE WHEN unknown THEN 'it lies in an inbox that nobody reads: the team has no member of that name' END
           AS handover_note,
       CASE WHEN retired_at >= ts THEN true
            WHEN unread THEN coalesce(NOT listed AND NOT unknown, false)
            -- Its team has been deleted, or its lead has gone on in a session that is not known for the team's.
            ELSE m.session_id IS NULL AND (m.team NOT IN (SELECT team FROM rostered) OR l.exited_at IS NOT NULL) END
           AS withdrawn,
       -- A lead starts, replaces and dismisses its teammates, so nothing of a team's is re-sent.
       true AS in_doubt, cite(place, ts, body) AS evidence
FROM typed m LEFT JOIN teammates t ON t.team = m.team AND t.name = recipient
ASOF LEFT JOIN leads l ON l.team = m.team AND l.name = recipient AND l.started_at <= ts
ASOF LEFT JOIN leads from_lead ON from_lead.team = m.team AND from_lead.name = sender AND from_lead.started_at <= ts
-- The CLI's own notices and requests have a type of several words.
WHERE CASE WHEN type = 'task_assignment' THEN sender <> recipient AND (unread OR m.session_id IS NOT NULL)
           ELSE NOT coalesce(contains(type, '_'), false) END
  AND coalesce(t.agent, m.session_id, l.session_id) IS NOT NULL
UNION ALL BY NAME
FROM peer_mail;

CREATE TABLE waits AS
WITH about AS (SELECT *, try_cast(body AS JSON) ->> 'request_id' AS ref FROM inboxed WHERE starts_with(type, 'permission_'))
SELECT agent, ref, 'approval' AS kind, q.body::JSON ->> 'description' AS text, q.ts AS since,
       least((SELECT min(ts) FROM about a WHERE a.ref = q.ref AND a.type = 'permission_response'),
             (SELECT min(last_at) FROM sessions s WHERE s.agent = t.agent AND last_at > q.ts + INTERVAL 5 SECONDS),
             CASE WHEN retired_at >= q.ts THEN retired_at WHEN NOT listed THEN q.ts END) AS ended_at,
       cite(place, q.ts, text) AS evidence
FROM about q JOIN teammates t ON t.team = q.team AND t.name = q.sender WHERE q.type = 'permission_request';

-- A task has no times. One that is marked internal only keeps track of a teammate.
CREATE TABLE claims AS
SELECT agent, 'task' AS kind, item AS ref, content ->> 'subject' AS title, f.team || '/team-lead' AS requester,
       coalesce(modified_at, joined_at) AS claimed_at,
       cite(place, claimed_at, title || ' (in_progress, owned by ' || t.name || ')') AS evidence
FROM team_files f JOIN teammates t ON t.team = f.team AND t.name = (content ->> 'owner')
LEFT JOIN (SELECT agent, max(started_at) AS joined_at FROM sessions GROUP BY ALL) USING (agent)
WHERE f.kind = 'task' AND current AND (content ->> 'status') = 'in_progress' AND (content -> '$.metadata._internal') IS NULL
  AND claimed_at IS NOT NULL AND NOT coalesce(retired_at >= claimed_at, false);

CREATE TABLE notes AS
SELECT place.file || ' holds ' || counted(count(*), 'unread message') || ' for a team that does not exist' AS note
FROM inboxed WHERE unread AND type IS NULL AND team NOT IN (SELECT team FROM rostered UNION SELECT team FROM seats)
GROUP BY place.file;
