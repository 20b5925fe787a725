-- Which turn took each message, and what was done about a failure by those who knew of it.

-- A message keeps the id of its queue row, if that was ever seen.
CREATE TABLE once_queued AS
SELECT d.thread_id, part_id, id, q.sent_at AS queued_at, q.place AS queue_place
FROM (FROM drained QUALIFY row_number() OVER (PARTITION BY thread_id, part_id ORDER BY id) = 1) d
JOIN queue q USING (id);

CREATE VIEW requested AS
SELECT r.*, coalesce(q.id, part_id) AS ref, queued_at, queue_place
FROM request_parts r LEFT JOIN once_queued q USING (thread_id, part_id);

CREATE TABLE deliveries AS
SELECT * EXCLUDE (event) FROM (
    SELECT thread_id AS agent, ref, turn_id, min(a.ts) AS delivered_at, arg_min(a.event, a.ts) AS event
    FROM acceptances a JOIN requested USING (thread_id, request_id) GROUP BY ALL
) JOIN citations USING (event);

CREATE TABLE mishaps AS
SELECT r.thread_id, ref, sender, greatest(t.ended_at, t.last_at) AS failed_at, true AS taken
FROM requested r JOIN deliveries d USING (ref) JOIN turns t ON t.session_id = r.thread_id AND t.turn_id = d.turn_id
JOIN spans s ON s.thread_id = r.thread_id AND s.turn_id = d.turn_id
WHERE d.agent = r.thread_id AND (outcome IN ('failed', 'died') OR (outcome = 'open' AND s.next_sequence IS NOT NULL))
UNION ALL
SELECT thread_id, ref, sender, ts, false FROM requested SEMI JOIN setbacks USING (thread_id, request_id);

-- When each message was written. A request that follows hard on a turn's end, or on a host's return, may be a row
-- that was queued long before and that no sweep saw. A failed turn drains nothing.
CREATE TABLE written AS
WITH drains AS (
    SELECT session_id AS thread_id, ended_at AS ts FROM turns WHERE outcome NOT IN ('open', 'failed')
    UNION ALL SELECT thread_id, opened_at FROM placed_threads JOIN host_sessions USING (host_id)
              WHERE thread_id IN (SELECT thread_id FROM mishaps)
)
SELECT r.thread_id, sender, coalesce(queued_at, r.ts) AS written_at, cite(r.place, written_at, body) AS evidence
FROM (FROM requested WHERE EXISTS (FROM mishaps)) r ASOF LEFT JOIN drains d ON d.thread_id = r.thread_id AND d.ts <= r.ts
WHERE sender <> 'bb' AND NOT starts_with(body, '[sweeper-')
  AND (queued_at IS NOT NULL OR coalesce(r.ts > d.ts + INTERVAL 15 SECONDS, true));

-- A person sees a failure in the thread, and bb tells a parent of its child's. A sender who knew, and wrote to the
-- thread again, has decided what is to be done. Any other step by one who knew may have replaced the work.
CREATE TABLE sequels AS
WITH told AS (
    SELECT m.thread_id, m.ref, m.sender, m.taken, c.parent_thread_id AS parent, min(n.ts) AS told_at
    FROM mishaps m JOIN threads c USING (thread_id)
    JOIN requested n ON n.thread_id = c.parent_thread_id AND n.sender = 'bb'
    WHERE n.ts >= m.failed_at - INTERVAL 2 SECONDS AND contains(n.body, m.thread_id)
    GROUP BY ALL
),
steps AS (
    SELECT m.thread_id, ref, m.sender IN ('user', 'bb') AS settles, w.evidence
    FROM mishaps m ASOF JOIN (FROM written WHERE sender = 'user') w
        ON w.thread_id = m.thread_id AND w.written_at > m.failed_at
    WHERE settles OR taken
    UNION ALL
    SELECT t.thread_id, ref, w.thread_id = t.thread_id AND t.sender = parent, w.evidence
    FROM told t JOIN written w ON w.sender = t.parent AND w.written_at >= t.told_at
    UNION ALL
    SELECT t.thread_id, ref, false, cite(c.place, c.created_at, 'a new child thread, ' || c.thread_id)
    FROM told t JOIN threads c ON c.parent_thread_id = t.parent AND c.created_at >= t.told_at AND by_now(c.created_at)
)
SELECT thread_id, ref, bool_or(settles) AS settled, arg_min(evidence, evidence.time) AS evidence
FROM steps GROUP BY thread_id, ref;
