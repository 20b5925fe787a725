-- All that happened to the agents in $agents, from every source. `place` orders the events that have the same time.

WITH own AS (SELECT host, agent_id, agent, fleet FROM agents WHERE list_contains($agents, host || '/' || agent_id)),
timed AS (
    SELECT host, agent_id, 2 AS place, 'message' AS event, sent_at AS "at", evidence, message_id AS id,
           'from ' || coalesce(sender, 'nobody named') || ': ' || coalesce(body, '') AS text
    FROM messages
    UNION ALL
    SELECT host, sender_id, 2, 'sent', sent_at, evidence, message_id, 'to ' || agent || ': ' || coalesce(body, '')
    FROM messages
    UNION ALL
    SELECT d.host, d.agent_id, 5, 'delivered', d.delivered_at, d.evidence, message_id,
           CASE WHEN number > 1 THEN 'again (' || number || '), ' ELSE '' END
               || 'from ' || coalesce(sender, 'nobody named') || ': ' || coalesce(body, '')
    FROM deliveries d JOIN messages USING (host, message_id)
    UNION ALL
    SELECT host, agent_id, 2, CASE WHEN unfired THEN 'missed' ELSE 'fired' END, fired_at, evidence, wake_id,
           concat(schedule, CASE WHEN NOT delivered AND NOT unfired THEN ', not delivered: ' || outcome END,
                  CASE WHEN NOT delivered THEN ' (' || replace(failure, '_', ' ') || ')' END)
    FROM told_wakes JOIN hosts USING (host) WHERE live OR outcome IS DISTINCT FROM 'missed'
    UNION ALL
    SELECT host, agent_id, 5, 'delivered', delivered_at, delivery_evidence, wake_id, 'the wake ' || schedule
    FROM wakes WHERE delivered_at IS NOT NULL
    UNION ALL
    SELECT host, agent_id, 5, 'delivered', delivered_at, evidence, marker, 'sweeper''s re-send' FROM markers
    UNION ALL
    SELECT host, agent_id, 5, 'prompt', taken_at, evidence, turn_id, text FROM bare_prompts
    UNION ALL
    SELECT host, agent_id, 6, 'started', given_at, evidence, work_id, concat_ws(': ', sender, text)
    FROM bare_work WHERE kind = 'result'
    UNION ALL
    SELECT host, agent_id, 8, CASE stage WHEN 'done' THEN 'result' ELSE stage END, coalesce(state_evidence.time, since),
           state_evidence, work_id, concat_ws(': ', note, text)
    FROM bare_work WHERE kind = 'result' AND state <> 'running'
    UNION ALL
    SELECT host, agent_id, 1, 'session', started_at, evidence, session_id,
           concat_ws(' ', system, version, session_id, 'began')
    FROM sessions
    UNION ALL
    SELECT host, agent_id, 4, 'turn', started_at, evidence, turn_id, 'a turn began' FROM turns t
    -- Most begin with what they took in, which says more.
    WHERE NOT EXISTS (
        FROM (SELECT host, agent_id, turn_id, taken_at FROM intakes WHERE via = 'prompt'
              UNION ALL SELECT host, agent_id, turn_id, delivered_at FROM deliveries) i
        WHERE i.host = t.host AND i.agent_id = t.agent_id AND i.turn_id = t.turn_id
            AND i.taken_at <= t.started_at + INTERVAL 2 SECONDS)
    UNION ALL
    SELECT host, agent_id, 3, 'claimed', claimed_at, evidence, claim_id, concat_ws(': ', kind || ' ' || ref, title)
    FROM claims
    UNION ALL
    SELECT host, agent_id, 3, 'orphaned', owner_gone_at, owner_evidence, claim_id,
           kind || ' ' || ref || ': ' || owner_gone FROM claims
    UNION ALL
    SELECT host, agent_id, 3, 'released', released_at, evidence, claim_id, concat_ws(': ', kind || ' ' || ref, title)
    FROM claims
    UNION ALL
    SELECT host, agent_id, 6, 'blocked', since, evidence, wait_id, concat_ws(': ', 'on a person''s ' || kind, text)
    FROM waits
    UNION ALL
    SELECT host, agent_id, 6, 'unblocked', ended_at, evidence, wait_id, 'the ' || kind || ' was settled' FROM waits
    UNION ALL
    SELECT host, agent_id, 6, 'bridge', coalesce(failed_at, since), evidence, NULL, cause
    FROM bridges WHERE fault IS NOT NULL
    UNION ALL
    SELECT host, agent_id, 8, step, created_at, evidence, item_id, text FROM own_doings
    UNION ALL
    SELECT host, unnest(agent_ids), 8, 'incident', opened_at, NULL, incident_id, incident_id || ' opened: ' || title
    FROM incidents
    UNION ALL
    SELECT host, unnest(agent_ids), 8, 'incident', closed_at, NULL, incident_id,
           concat_ws(': ', incident_id || ' ' || status, resolution)
    FROM incidents
),
told AS (
    FROM (
        SELECT * EXCLUDE ("at"), "at" AS earliest, "at" AS latest FROM timed WHERE "at" IS NOT NULL
        UNION ALL BY NAME
        SELECT host, agent_id, 7 AS place, step AS event, earliest, latest, turn_id AS id,
               'the turn ' || ending AS text, proof AS evidence
        FROM turn_ends
        UNION ALL BY NAME
        SELECT host, agent_id, 9 AS place, 'restart' AS event, earliest, latest, position, evidence,
               concat_ws(', ', say_restart(cause), CASE WHEN fresh THEN 'back with an empty context' END,
                         'queue depth ' || depth, nullif(requeued, 0) || ' requeued') AS text
        FROM restarts
    ) SEMI JOIN own USING (host, agent_id)
),
-- The agent's own lines, and those about its whole fleet, unless an event above already rests on them.
logged AS (
    SELECT l.host, l.agent_id, 9 AS place, 'log' AS event, earliest, latest, position, text, evidence
    FROM log_events l
    WHERE (l.host || '/' || l.agent_id IN (SELECT host || '/' || agent_id FROM own)
           OR (l.agent_id IS NULL AND l.host || '/' || l.source IN (SELECT host || '/' || fleet FROM own)))
      AND NOT EXISTS (
          FROM told t WHERE t.host = l.host AND t.evidence.source = l.evidence.source
              AND t.evidence.locator = l.evidence.locator)
),
merged AS (
    SELECT e.* REPLACE (left(text, 2000) AS text), own.agent, CASE WHEN earliest = latest THEN earliest END AS "time",
           -- A bounded line that follows an exact event comes after it, and one that only precedes it comes before.
           {moment: coalesce(earliest, latest, 'infinity'),
            side: CASE WHEN earliest IS NULL THEN 0 WHEN earliest = latest THEN 1 ELSE 2 END,
            place: place, position: position, id: id, text: left(text, 80)} AS rank
    FROM (FROM told UNION ALL BY NAME FROM logged) e LEFT JOIN own USING (host, agent_id) JOIN hosts h USING (host)
    WHERE coalesce(latest >= $since, true) AND coalesce(earliest <= $until, true)
        AND (h.live OR coalesce(earliest <= h.now, true))
)
-- A long log with no times in it must not push out the events that have one.
FROM (SELECT *, count(*) OVER () AS total FROM merged ORDER BY isfinite(rank.moment) DESC, rank DESC LIMIT $most)
ORDER BY rank;
