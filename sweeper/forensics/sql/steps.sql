-- Each step in the life of the work in `chosen`. `place` orders the steps that have the same time, or none.

WITH fires AS (SELECT w.* FROM told_wakes w SEMI JOIN chosen c ON c.host = w.host AND c.id = w.wake_id),
own_work AS (
    SELECT w.*, c.id, c.kind = 'result' AS is_job FROM work w JOIN chosen c ON c.host = w.host AND c.id = w.work_id
),
holds AS (
    SELECT k.*, c.id FROM claims k JOIN chosen c ON c.host = k.host AND c.id IN (k.message_id, k.claim_id)
),
-- What the agent wrote back: anything that names it, and whatever went to its sender from a turn that had it.
replies AS (
    SELECT m.host, m.message_id AS id, r.sent_at, r.body, r.evidence,
           EXISTS (FROM tries t WHERE t.host = m.host AND t.id = m.message_id
                     AND r.sent_at BETWEEN t.delivered_at AND coalesce(t.ended_at, 'infinity')) AS in_turn,
           EXISTS (FROM tries t WHERE t.host = m.host AND t.id = m.message_id AND t.outcome <> 'completed'
                     AND r.sent_at BETWEEN t.delivered_at AND coalesce(t.ended_at, 'infinity')) AS in_unfinished_turn,
           coalesce(r.parent_ref = m.ref, false) AS linked
    FROM asked m JOIN messages r ON r.host = m.host AND r.sender_id = m.agent_id AND r.sent_at >= m.sent_at
    WHERE linked OR (r.parent_ref IS NULL AND r.agent = m.sender AND r.source IS NOT DISTINCT FROM m.source AND in_turn)
),
timed AS (
    SELECT host, message_id AS id, 1 AS place, CASE WHEN source IS NULL THEN 'sent' ELSE 'accepted' END AS step,
           sent_at AS "at", evidence,
           CASE WHEN source IS NULL THEN 'by its header; no store that was read holds it'
               ELSE 'the fleet stored it' END AS text
    FROM asked
    UNION ALL
    SELECT host, message_id, 2, 'queued', sent_at, evidence,
           CASE WHEN held IS NULL THEN 'it is unread in the inbox' ELSE 'it is in the fleet''s queue' END
    FROM asked WHERE unread AND deliveries = 0
    UNION ALL
    SELECT host, message_id, 2, 'queued', sent_at, evidence, 'it waited in the fleet''s queue'
    FROM asked WHERE NOT unread AND due_at = handed_at
    UNION ALL
    SELECT host, message_id, 6, 'queued', queue_evidence.time, queue_evidence, 'the session queued it'
    FROM asked WHERE queue_evidence IS NOT NULL
        AND coalesce(delivered_at > queue_evidence.time + INTERVAL 1 SECOND, true)
    UNION ALL
    SELECT host, wake_id, 1, CASE WHEN unfired THEN 'missed' ELSE 'fired' END, fired_at, evidence,
           concat(CASE WHEN unfired THEN 'it was due, and ' END,
                  CASE WHEN source IS NULL THEN 'the session''s timer' ELSE 'the scheduler' END,
                  CASE WHEN unfired THEN ' never' END, ' fired it')
    FROM fires
    UNION ALL
    SELECT host, wake_id, 12, 'replaced', replaced_at, NULL, 'a later fire was delivered' FROM fires
    WHERE NOT delivered AND replaced_at IS NOT NULL
    UNION ALL
    SELECT host, id, 1, 'started', given_at, evidence, 'a turn started ' || sender || ', and ended while it was out'
    FROM own_work WHERE is_job
    UNION ALL
    SELECT host, id, 1, 'expected', given_at, evidence, 'from then on' FROM own_work WHERE kind = 'expectation'
    UNION ALL
    -- How a job stands, and work that rests on one. The end of its own turn does not show that.
    SELECT host, id, 10, stage,
           greatest(coalesce(state_evidence.time, since),
                    (SELECT max(ended_at) FROM tries t WHERE t.host = w.host AND t.id = w.id)),
           state_evidence, note
    FROM own_work w WHERE is_job OR (kind = 'expectation' AND stage <> 'expected') OR stage IN ('delegated', 'abandoned')
    UNION ALL
    SELECT host, id, 3, 'claimed', claimed_at, evidence,
           'by ' || coalesce(owner, agent) || CASE kind WHEN 'queue' THEN ', to send it' ELSE '' END FROM holds
    UNION ALL
    SELECT host, id, 4, 'orphaned', owner_gone_at, owner_evidence, owner_gone FROM holds WHERE owner_gone IS NOT NULL
    UNION ALL
    SELECT host, id, 4, 'touched', touched_at, evidence, 'the holder''s last word on it' FROM holds
    WHERE touched_at > claimed_at AND touched_at IS DISTINCT FROM released_at
    UNION ALL
    SELECT host, id, 4, 'released', released_at, evidence, 'the claim ended' FROM holds WHERE released_at IS NOT NULL
    UNION ALL
    SELECT host, id, 7, 'delivered', delivered_at, evidence, text FROM arrivals
    UNION ALL
    -- A word from a turn that has not finished, or one that more followed, is no result.
    SELECT host, id, 8,
           CASE WHEN in_unfinished_turn OR (in_turn AND sent_at < max(sent_at) OVER (PARTITION BY host, id))
                THEN 'acknowledged' ELSE 'replied' END,
           sent_at, evidence, '"' || left(body, 200) || '"'
    FROM replies
    UNION ALL
    SELECT t.host, t.id, 8, 'blocked', w.since, w.evidence, 'on a person''s ' || w.kind || coalesce(': ' || w.text, '')
    FROM tries t JOIN waits w USING (host, agent_id)
    WHERE w.since BETWEEN t.started_at AND coalesce(t.ended_at, 'infinity')
    UNION ALL
    SELECT c.host, id, 10, 'repeated', c.sent_at, c.evidence,
           coalesce(c.sender, 'someone') || CASE WHEN equal THEN ' sent the same text'
               ELSE ' sent a message that names it' END
               || CASE WHEN c.sent_at < m.sent_at THEN ' before it' ELSE '' END
    FROM copies c JOIN asked m ON m.host = c.host AND m.message_id = c.id
    UNION ALL
    SELECT host, id, 10, 'doubt', coalesce(doubt_evidence.time, doubt_evidence.earliest), doubt_evidence, doubt_note
    FROM own_work WHERE doubt_evidence IS NOT NULL
    UNION ALL
    SELECT c.host, id, 11, step, created_at, evidence, text
    FROM own_doings o JOIN chosen c ON c.host = o.host AND c.id = o.item_id AND o.created_at >= c."time"
),
steps AS (
    SELECT * EXCLUDE ("at"), "at" AS earliest, "at" AS latest FROM timed
    UNION ALL BY NAME
    SELECT host, id, 9 AS place, step, 'the turn ' || ending AS text, earliest, latest, proof AS evidence FROM tries
    UNION ALL BY NAME
    -- The fleet's own word. A line with no time of its own is known to follow the message.
    SELECT host, message_id AS id, 5 AS place, coalesce(replace(handover, 'finished', 'handed'), 'stuck') AS step,
           coalesce(CASE WHEN handover IS NOT NULL THEN handover_note END,
                    CASE handover WHEN 'failed' THEN 'the fleet failed to hand it over'
                        WHEN 'dropped' THEN 'the session dropped it'
                                  WHEN 'handed' THEN 'the fleet says that it handed it over'
                                  WHEN 'finished' THEN 'the fleet says that it handed it over' END,
                    handover_evidence.excerpt) AS text,
           greatest(sent_at, handed_at, handover_evidence.time, handover_evidence.earliest) AS earliest,
           CASE WHEN coalesce(handed_at, handover_evidence.time) IS NOT NULL THEN earliest
                WHEN handover_evidence.latest < earliest THEN earliest ELSE handover_evidence.latest END AS latest,
           coalesce(handover_evidence, evidence) AS evidence
    FROM asked WHERE handover IS NOT NULL OR handover_evidence IS NOT NULL
    UNION ALL BY NAME
    SELECT host, wake_id AS id, 5 AS place, CASE outcome WHEN 'delivered' THEN 'confirmed' ELSE outcome END AS step,
           concat('the fleet says: ', outcome,
                  CASE outcome WHEN 'failed' THEN ' (' ELSE ' (its first try: ' END || replace(failure, '_', ' ')
                      || ')') AS text,
           CASE WHEN outcome = 'failed' AND failed_at IS NOT NULL THEN failed_at
                ELSE greatest(fired_at, failed_at, outcome_evidence.time, outcome_evidence.earliest) END AS earliest,
           CASE WHEN (outcome = 'failed' AND failed_at IS NOT NULL) OR outcome_evidence.time IS NOT NULL
                     OR outcome_evidence.latest < earliest THEN earliest ELSE outcome_evidence.latest END AS latest,
           outcome_evidence AS evidence
    FROM fires WHERE NOT unfired AND source IS NOT NULL
)
SELECT host, id, step, CASE WHEN earliest = latest THEN earliest END AS "time", earliest, latest, evidence,
       -- With no fleet on top, it is the CLI that carries a message.
       CASE WHEN fleet IS NULL THEN regexp_replace(text, '^the fleet ', 'the CLI ') ELSE text END AS text
FROM steps JOIN (SELECT host, id, agent_id, "time" AS began_at FROM chosen) USING (host, id) JOIN hosts h USING (host)
LEFT JOIN (SELECT host, agent_id, fleet FROM agents) USING (host, agent_id)
WHERE h.live OR coalesce(earliest <= h.now, true)
-- Two clocks can disagree by a moment, but nothing arrives before it is sent.
ORDER BY CASE WHEN earliest < began_at AND step <> 'repeated' THEN began_at ELSE earliest END NULLS LAST,
         place, latest, text;
