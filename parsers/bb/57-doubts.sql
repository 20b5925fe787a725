-- Who has acted since a message's turn died or its delivery failed. What they meant by it is not known.

CREATE TABLE mishaps AS
WITH failures AS (
    SELECT r.thread_id, ref, sender, body, greatest(t.ended_at, t.last_at) AS failed_at, true AS taken
    FROM requested r JOIN deliveries d USING (ref)
    JOIN turns t ON t.session_id = r.thread_id AND t.turn_id = d.turn_id
    JOIN spans s ON s.thread_id = r.thread_id AND s.turn_id = d.turn_id
    WHERE d.agent = r.thread_id AND (outcome IN ('failed', 'died') OR (outcome = 'open' AND s.next_sequence IS NOT NULL))
    UNION ALL
    SELECT thread_id, ref, sender, body, ts, false FROM requested SEMI JOIN unaccepted USING (thread_id, request_id)
    UNION ALL
    -- bb would send any other row itself, and in its place in the queue.
    SELECT thread_id, id, sender, body, coalesce(failed_at, sent_at), false FROM waiting_rows WHERE given_up
)
SELECT f.*, t.parent_thread_id AS parent FROM failures f LEFT JOIN threads t USING (thread_id);

-- When each message was written, whether or not it has left the queue. A request that follows hard on a turn's end,
-- or on a host's return, may be a row that was queued long before and that no sweep saw. A failed turn drains nothing.
CREATE TABLE written AS
WITH drains AS (
    SELECT session_id AS thread_id, ended_at AS ts,
           CASE outcome WHEN 'died' THEN INTERVAL 15 SECONDS ELSE INTERVAL 3 SECONDS END AS delay
    FROM turns WHERE outcome NOT IN ('open', 'failed')
    UNION ALL SELECT thread_id, opened_at, INTERVAL 15 SECONDS FROM placed_threads JOIN host_sessions USING (host_id)
              WHERE thread_id IN (SELECT thread_id FROM mishaps)
),
texts AS (
    SELECT r.thread_id, ref, sender, body, coalesce(queued_at, r.ts) AS written_at, r.place,
           queued_at IS NULL AND coalesce(r.ts <= d.ts + delay, false) AS maybe_older
    FROM (FROM requested WHERE EXISTS (FROM mishaps)) r
    ASOF LEFT JOIN drains d ON d.thread_id = r.thread_id AND d.ts <= r.ts
    UNION ALL SELECT thread_id, id, sender, body, sent_at, place, false FROM waiting_rows
)
SELECT * EXCLUDE (place), cite(place, written_at, body) AS evidence FROM texts
WHERE NOT (starts_with(body, '[sweeper-') AND len(markers_in(body)) > 0);

-- A parent can look at its child at any time, even if bb's notice was lost. Another sender has to be told.
CREATE TABLE informed AS
SELECT thread_id, ref, parent AS who, failed_at AS since FROM mishaps WHERE parent IS NOT NULL
UNION ALL
SELECT m.thread_id, m.ref, m.sender, n.ts
FROM mishaps m ASOF JOIN (
    SELECT p.*, n.ts FROM (SELECT DISTINCT thread_id, sender FROM mishaps) p JOIN requested n ON n.thread_id = p.sender
    WHERE n.sender = p.thread_id OR contains(n.body, p.thread_id)
) n ON n.thread_id = m.thread_id AND n.sender = m.sender AND n.ts >= m.failed_at;

-- bb does not record who stopped a thread, so a stop is taken for the sender's.
CREATE TABLE spoken_since AS
WITH speakers AS (
    SELECT thread_id, ref, taken, m.sender, parent, greatest(failed_at, own.written_at) AS failed_at,
           unnest(list_distinct([m.sender, parent, CASE WHEN taken THEN 'user' END])) AS who
    FROM mishaps m LEFT JOIN written own USING (thread_id, ref)
),
-- An agent that is told of a failure can answer within seconds, and a person does not.
words AS (
    SELECT * FROM written, (VALUES (true), (false)) v(taken)
    WHERE sender <> 'bb' AND (NOT maybe_older OR (taken AND sender <> 'user'))
)
SELECT m.thread_id, m.ref, w.evidence,
       CASE WHEN who IN (m.sender, m.parent) THEN 'sender_spoke' ELSE 'person_spoke' END AS doubt
FROM speakers m
ASOF JOIN words w ON w.thread_id = m.thread_id AND w.sender = m.who AND w.taken = m.taken AND w.written_at > m.failed_at
UNION ALL
SELECT m.thread_id, m.ref, i.evidence, 'sender_spoke'
FROM mishaps m
ASOF JOIN (FROM interruptions WHERE reason = 'manual-stop') i ON i.thread_id = m.thread_id AND i.ts > m.failed_at;

CREATE TABLE reassigned_since AS
WITH new_threads AS (
    SELECT t.thread_id, parent_thread_id, source_thread_id, created_at, w.body,
           cite(place, created_at, 'a new thread, ' || t.thread_id) AS evidence
    FROM threads t ASOF LEFT JOIN written w ON w.thread_id = t.thread_id AND t.created_at <= w.written_at
    WHERE by_now(created_at)
)
SELECT i.thread_id, i.ref, w.evidence
FROM (SELECT i.*, other FROM informed i JOIN (SELECT DISTINCT sender AS who, thread_id AS other FROM written) USING (who)
      WHERE other <> thread_id) i
ASOF JOIN written w ON w.sender = i.who AND w.thread_id = i.other AND w.written_at >= i.since
UNION ALL
SELECT i.thread_id, i.ref, n.evidence
FROM informed i JOIN new_threads n ON n.parent_thread_id = i.who AND n.created_at >= i.since
UNION ALL
-- A person writes to many threads, so theirs counts only if it shows where it came from.
SELECT m.thread_id, m.ref, n.evidence
FROM mishaps m JOIN new_threads n ON n.created_at > m.failed_at
WHERE n.source_thread_id = m.thread_id OR n.body = m.body OR contains(n.body, m.thread_id);

CREATE TABLE doubts AS
SELECT thread_id AS agent, ref, doubt, evidence AS doubt_evidence
FROM (FROM spoken_since UNION ALL BY NAME SELECT *, 'reassigned' AS doubt FROM reassigned_since)
QUALIFY row_number() OVER (
    PARTITION BY thread_id, ref
    ORDER BY list_position(['sender_spoke', 'person_spoke', 'reassigned'], doubt), evidence.time) = 1;
