-- The work whose ids are in $1, with what has been done about each piece.
WITH chosen AS (
    SELECT w.* EXCLUDE (ref), work_id AS id, given_at AS "time", text AS body, t.started_at AS tried_at,
           t.error = 'rate_limit' AS rate_limited, w.kind = 'wake' AND w.source IS NULL AS own_timer,
           m.ref, m.unread, m.fate = 'withdrawn' AS vanished, m.held, m.held_ref, m.send_options,
           m.watchdog_kills, m.pending_copies, coalesce(m.origin, f.origin) AS origin,
           w.evidence.source AS cited_file, w.evidence.locator AS cited_place,
           f.replay_row IS NOT NULL AS will_replay,
           (SELECT min(fired_at) FROM wakes p WHERE p.agent_id = f.agent_id AND p.replay_row IS NOT NULL) AS pending_since
    FROM (FROM work WHERE work_id IN (SELECT unnest($1))) w
    LEFT JOIN messages m ON m.message_id = work_id LEFT JOIN wakes f ON f.wake_id = work_id
    LEFT JOIN turns t ON t.agent_id = w.agent_id AND t.turn_id = w.last_turn_id
),
own AS (
    SELECT w.id, count(DISTINCT marker) AS copies, max(m.sent_at) AS last_copy_at,
           count(*) FILTER (m.message_id NOT IN (SELECT message_id FROM deliveries)
                            AND (m.unread OR m.handover IS DISTINCT FROM 'failed')) AS pending
    FROM chosen w
    JOIN (SELECT *, unnest(markers_of(items_in(body))) AS marker FROM messages WHERE purpose = 'sweeper') m
      ON m.agent_id = w.agent_id AND ref_in(m.marker) = marker_ref(w.id) AND m.sent_at >= w."time"
    GROUP BY ALL
),
limited AS (
    SELECT w.id, count(DISTINCT marker) AS limited_tries
    FROM chosen w JOIN markers k ON k.agent_id = w.agent_id AND ref_in(k.marker) = marker_ref(w.id)
    JOIN facts.limits l ON l.agent_id = k.agent_id AND l.turn_id = k.turn_id
    JOIN turns t ON t.agent_id = k.agent_id AND t.turn_id = k.turn_id
    WHERE k.delivered_at >= w."time" AND len(t.tools) = 0
    GROUP BY ALL
),
followed AS (
    SELECT w.id, list({id: m.work_id, sent_at: m.given_at, body: m.text} ORDER BY m.given_at) AS later,
           arg_max(m.work_id, m.given_at) FILTER (w.stage = 'repeated' AND squash(m.text) = squash(w.text)) AS newer_copy
    FROM chosen w JOIN work m USING (agent_id, sender, kind) WHERE m.given_at > w."time" AND kind <> 'wake'
    GROUP BY ALL
)
SELECT chosen.* REPLACE (greatest(pending_copies, own.pending) AS pending_copies), marker_ref(id) AS marker_ref,
       copies, last_copy_at, limited_tries, later, newer_copy
FROM chosen LEFT JOIN own USING (id) LEFT JOIN limited USING (id) LEFT JOIN followed USING (id);
