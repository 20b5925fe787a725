-- The messages and wakes whose ids are in $1, with what has been done about each.
WITH work AS (
    SELECT message_id AS id, agent_id, sent_at AS "time", ref, origin, unread, watchdog_kills, pending_copies, sender
    FROM messages WHERE message_id IN (SELECT unnest($1))
    UNION ALL BY NAME
    SELECT wake_id AS id, agent_id, fired_at AS "time", origin, replay_row IS NOT NULL AS will_replay
    FROM wakes WHERE wake_id IN (SELECT unnest($1))
),
own AS (
    SELECT w.id, count(DISTINCT marker) AS copies, max(m.sent_at) AS last_copy_at,
           count(*) FILTER (m.deliveries = 0 AND (m.unread OR m.handover IS DISTINCT FROM 'failed')) AS pending
    FROM work w JOIN (SELECT *, unnest(markers_in(body)) AS marker FROM messages WHERE purpose = 'sweeper') m
      ON m.agent_id = w.agent_id AND ref_in(m.marker) = marker_ref(w.id) AND m.sent_at >= w."time"
    GROUP BY ALL
),
since AS (
    SELECT w.id, list({sent_at: m.sent_at, body: m.body} ORDER BY m.sent_at) AS later
    FROM work w JOIN messages m USING (agent_id, sender) WHERE m.sent_at > w."time" AND m.purpose <> 'automatic'
    GROUP BY ALL
)
SELECT work.* REPLACE (greatest(pending_copies, own.pending) AS pending_copies), marker_ref(id) AS marker_ref,
       copies, last_copy_at, later
FROM work LEFT JOIN own USING (id) LEFT JOIN since USING (id);
