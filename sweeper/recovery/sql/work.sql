-- The messages and wakes whose ids are in $1, with what has been done about each.
WITH work AS (
    SELECT *, message_id AS id, sent_at AS "time",
           (agent_id, last_turn_id) IN (SELECT (agent_id, turn_id) FROM turns WHERE error = 'rate_limit')
               AS rate_limited
    FROM messages WHERE message_id IN (SELECT unnest($1))
    UNION ALL BY NAME
    SELECT wake_id AS id, agent_id, fired_at AS "time", prompt AS body, origin, replay_row IS NOT NULL AS will_replay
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
    SELECT w.id, list({id: m.message_id, sent_at: m.sent_at, body: m.body} ORDER BY m.sent_at) AS later
    FROM work w JOIN messages m USING (agent_id, sender) WHERE m.sent_at > w."time" AND m.purpose <> 'automatic'
    GROUP BY ALL
)
SELECT work.* REPLACE (greatest(pending_copies, own.pending) AS pending_copies), marker_ref(id) AS marker_ref,
       copies, last_copy_at, later
FROM work LEFT JOIN own USING (id) LEFT JOIN since USING (id);
