-- For the work in `chosen`: its copies, and each turn that had it in hand in any form.

CREATE OR REPLACE TEMP TABLE asked AS
SELECT m.* FROM messages m SEMI JOIN chosen c ON c.host = m.host AND c.id = m.message_id;

-- The same words may be sent every day. A copy is one that was sent while the other was still owed, or soon after.
CREATE OR REPLACE TEMP TABLE copies AS
WITH others AS (SELECT *, squash(body) AS body_key FROM messages SEMI JOIN asked USING (host, agent_id))
SELECT m.host, m.message_id AS id, r.message_id AS copy_id, r.sent_at, r.sender, r.deliveries, r.evidence, true AS equal
FROM (SELECT *, squash(body) AS body_key FROM asked) m JOIN others r USING (host, agent_id, sender, body_key)
WHERE r.message_id <> m.message_id AND m.purpose <> 'automatic' AND body_key <> ''
  AND r.sent_at BETWEEN m.sent_at - INTERVAL 10 MINUTES
                    AND greatest(m.sent_at + INTERVAL 10 MINUTES, coalesce(m.done_at, 'infinity'))
UNION ALL
SELECT m.host, m.message_id, r.message_id, r.sent_at, r.sender, r.deliveries, r.evidence, false
FROM (SELECT *, unnest([ref] || other_refs) AS any_ref FROM asked WHERE fate <> 'done') m
JOIN others r ON r.host = m.host AND r.agent_id = m.agent_id AND r.parent_ref = m.any_ref
WHERE r.body_key <> squash(m.body) AND r.purpose <> 'sweeper';  -- that is told as a re-send

CREATE OR REPLACE TEMP TABLE arrivals AS
WITH marked AS (SELECT *, ref_in(marker) AS ref FROM markers),
found AS (
    SELECT host, agent_id, message_id AS id, turn_id, delivered_at, d.evidence, 0 AS rank,
           CASE WHEN number > 1 THEN 'a turn took it in again (delivery ' || number || ')'
                WHEN via = 'tool' THEN 'a turn fetched it from the inbox' ELSE 'a turn took it in' END AS text
    FROM deliveries d SEMI JOIN asked USING (host, message_id)
    UNION ALL
    SELECT w.host, w.agent_id, id, turn_id, delivered_at, delivery_evidence, 0, 'a turn took its prompt in'
    FROM chosen c JOIN wakes w ON w.host = c.host AND w.wake_id = c.id WHERE delivered_at IS NOT NULL
    UNION ALL
    SELECT c.host, i.agent_id, id, turn_id, taken_at, evidence, 0, 'a turn took it in'
    FROM chosen c JOIN intakes i ON i.host = c.host AND concat_ws('/', i.agent_id, 'turn', i.turn_id) = c.id
        AND i.taken_at = c."time"
    UNION ALL
    SELECT c.host, k.agent_id, id, turn_id, delivered_at, evidence, 1, 'a turn took in sweeper''s re-send'
    FROM chosen c JOIN marked k ON k.host = c.host AND k.ref = marker_ref(c.id) AND k.delivered_at >= c."time"
    UNION ALL
    SELECT c.host, d.agent_id, c.id, turn_id, d.delivered_at, d.evidence, 2, 'a turn took in the repeat'
    FROM copies c JOIN asked m ON m.host = c.host AND m.message_id = c.id
    JOIN deliveries d ON d.host = c.host AND d.message_id = c.copy_id
    WHERE m.fate <> 'done' AND d.delivered_at >= coalesce(m.delivered_at, m.sent_at)
)
SELECT * FROM found
QUALIFY rank = min(rank) OVER (PARTITION BY host, id, turn_id)
    AND (rank = 0 OR row_number() OVER (PARTITION BY host, id, turn_id ORDER BY rank, delivered_at) = 1);

CREATE OR REPLACE TEMP TABLE tries AS
SELECT a.id, a.rank, a.delivered_at, t.*
FROM (SELECT host, agent_id, id, turn_id, min(rank) AS rank, min(delivered_at) AS delivered_at
    FROM arrivals GROUP BY ALL) a
JOIN turn_ends t USING (host, agent_id, turn_id);
