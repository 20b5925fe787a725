-- Every message, and what became of it.

-- Those that only a transcript shows.
CREATE TABLE unstored AS
SELECT agent_id, message_id, s.ref, s.sender, s.kind, body, body_key,
       coalesce(s.stamp, s.taken_at) AS sent_at,
       CASE WHEN starts_with(body, '[sweeper-') THEN markers_of(items_in(body)) END AS markers, evidence
FROM (SELECT min(sighting) AS sighting, message_id, any_value(body_key) AS body_key FROM identified WHERE NOT in_store
      GROUP BY message_id)
JOIN sighted_bodies s USING (sighting) JOIN facts.intakes i ON i.rowid = intake;

CREATE TABLE addressed AS
WITH names AS (SELECT fleet, agent, any_value(agent_id) AS agent_id FROM roster GROUP BY ALL HAVING count(*) = 1)
SELECT m.* EXCLUDE (is_own, start_key) REPLACE (
           CASE WHEN m.sender IN (FROM facts.own_names) OR a.agent IN (FROM facts.own_names) OR is_own THEN 'sweeper'
                ELSE coalesce(purpose, 'work') END AS purpose
       ),
       a.agent, coalesce(o.agent_id, s.agent_id) AS sender_id
FROM (FROM stored UNION ALL BY NAME SELECT * EXCLUDE (body, evidence), rowid AS unstored_row FROM unstored) m
JOIN roster a USING (agent_id)
LEFT JOIN (SELECT session_id, any_value(agent_id) AS agent_id FROM owned_sessions GROUP BY ALL) o
    ON o.session_id = m.sender_session
LEFT JOIN names s ON s.agent = m.sender AND s.fleet IS NOT DISTINCT FROM a.fleet;
DROP TABLE stored;

-- A copy cut short is no delivery. But a turn that died with one did lose the work, whatever it had read of it.
CREATE VIEW taken_deliveries AS
SELECT d.*, t.outcome, t.started_at, t.ended_at FROM main.deliveries d LEFT JOIN main.turns t USING (agent_id, turn_id)
WHERE d.whole OR t.outcome IN ('died', 'failed');

CREATE TABLE delivered AS
SELECT message_id, greatest(count(*) FILTER (whole), 1) AS deliveries, min(delivered_at) AS delivered_at,
       min(ended_at) FILTER (outcome = 'completed') AS done_at, arg_max(outcome, started_at) AS outcome
FROM taken_deliveries GROUP BY ALL;

-- Few messages are left here, which keeps the joins below small.
CREATE TABLE undone AS
SELECT m.*, d.delivered_at FROM addressed m LEFT JOIN delivered d USING (message_id)
WHERE d.done_at IS NULL AND purpose NOT IN ('sweeper', 'automatic')
  AND (message_id IN (SELECT message_id FROM main.deliveries)
       OR CASE WHEN m.untraced THEN m.handover IS DISTINCT FROM 'finished'
               ELSE agent_id IN (SELECT agent_id FROM main.sessions)
                    AND m.sent_at + INTERVAL 1 DAY >= (SELECT min(started_at) FROM main.sessions) END);

-- A repeat has the same sender and body, the original as its parent, or sweeper's marker for it.
CREATE TABLE repeats AS
SELECT m.message_id, r.message_id AS repeat_id
FROM undone m JOIN addressed r USING (agent_id, sender, body_key)
WHERE r.message_id <> m.message_id AND r.sent_at > m.sent_at - INTERVAL 5 MINUTES
UNION
SELECT m.message_id, r.message_id
FROM (SELECT *, unnest([ref] || coalesce(other_refs, [])) AS any_ref FROM undone) m
JOIN addressed r ON r.agent_id = m.agent_id AND r.parent_ref = m.any_ref
UNION
SELECT m.message_id, r.message_id
FROM undone m JOIN (SELECT *, unnest(markers) AS marker FROM addressed WHERE purpose = 'sweeper') r
  ON r.agent_id = m.agent_id AND ref_in(r.marker) = marker_ref(m.message_id) AND r.sent_at >= m.sent_at;

-- No second delivery, and yet a later turn had the work: from its inbox, in its first prompt, or pasted by a person.
CREATE TABLE shown_again AS
WITH taken_in AS (FROM undone WHERE delivered_at IS NOT NULL),
cut_off AS (
    SELECT *, as_lines(body) AS lines FROM (
        SELECT t.*, body FROM taken_in t JOIN facts.messages m ON m.rowid = stored_row
        UNION ALL SELECT t.*, body FROM taken_in t JOIN unstored u ON u.rowid = unstored_row
    ) WHERE squash(body) <> ''
),
headerless AS (FROM intake_lines ANTI JOIN (FROM identified WHERE plain) USING (intake))
SELECT message_id, agent_id, s.turn_id FROM cut_off m JOIN identified s USING (message_id, agent_id)
WHERE s.via <> 'queue' AND s.whole AND NOT s.quoted AND s.taken_at > m.delivered_at
UNION
SELECT message_id, agent_id, i.turn_id FROM cut_off m JOIN headerless i USING (agent_id)
WHERE i.taken_at > m.delivered_at AND holds_lines(i.lines, m.lines);

-- Each turn that had the work in hand, in any form.
CREATE TABLE tries AS
WITH turns_of AS (
    SELECT message_id, agent_id, turn_id FROM undone JOIN taken_deliveries USING (message_id, agent_id)
    UNION
    FROM shown_again
    UNION
    SELECT m.message_id, m.agent_id, d.turn_id
    FROM undone m JOIN repeats r USING (message_id) JOIN main.deliveries d ON d.message_id = r.repeat_id
    WHERE d.whole AND d.delivered_at >= coalesce(m.delivered_at, m.sent_at)
    UNION
    SELECT m.message_id, m.agent_id, k.turn_id
    FROM undone m JOIN main.markers k ON k.agent_id = m.agent_id AND ref_in(k.marker) = marker_ref(m.message_id)
    WHERE k.delivered_at >= m.sent_at
)
SELECT message_id,
       min(ended_at) FILTER (outcome = 'completed') AS completed_at,
       min(next_started_at) AS next_started_at,
       arg_min(turn_id, started_at) AS first_turn_id,
       arg_max(turn_id, started_at) AS last_turn_id,
       arg_max(outcome, started_at) AS last_outcome,
       max(started_at) AS last_started_at,
       count(*) FILTER (outcome IN ('died', 'failed')) AS deaths,
       count(*) FILTER (outcome = 'died' AND restart_cause = 'watchdog') AS watchdog_kills
FROM turns_of JOIN main.turns USING (agent_id, turn_id)
GROUP BY ALL;

-- An answer that names the message counts only if it came after the dead turn: an ack from that turn is no result.
CREATE TABLE answered AS
SELECT m.message_id, min(r.sent_at) AS answered_at
FROM undone m LEFT JOIN tries t USING (message_id)
JOIN addressed r ON r.sender_id = m.agent_id AND r.parent_ref = m.ref
LEFT JOIN main.turns last_try ON last_try.agent_id = m.agent_id AND last_try.turn_id = t.last_turn_id
WHERE m.delivered_at IS NULL
   OR r.sent_at >= CASE WHEN last_try.outcome = 'open' AND t.deaths > 0 THEN NULL ELSE last_try.next_started_at END
GROUP BY ALL;

-- Where no transcript shows a repeat arriving, the fleet's word that it did must do.
CREATE TABLE handed_again AS
SELECT p.message_id, min(coalesce(r.handed_at, r.sent_at)) AS handed_again_at
FROM repeats p JOIN undone m USING (message_id) JOIN addressed r ON r.message_id = p.repeat_id
WHERE r.untraced AND r.sent_at > m.sent_at AND r.message_id NOT IN (SELECT message_id FROM main.deliveries)
  AND (r.handover = 'finished' OR (r.handover = 'handed' AND m.handover = 'dropped'))
GROUP BY ALL;

-- Of equal texts that are all undone, only the newest is owed.
CREATE TABLE outdated AS
SELECT message_id FROM undone WHERE withdrawn IS NOT TRUE AND waits_for IS NULL
QUALIFY row_number() OVER (PARTITION BY agent_id, sender, body_key ORDER BY sent_at DESC, message_id DESC) > 1;

CREATE TABLE on_their_way AS
SELECT p.message_id, count(*) AS pending_copies, min(r.due_at) FILTER (r.waits_for IS NOT NULL) AS retry_at
FROM repeats p JOIN undone m USING (message_id) JOIN addressed r ON r.message_id = p.repeat_id
WHERE r.sent_at > m.sent_at AND r.message_id NOT IN (SELECT message_id FROM main.deliveries)
  AND r.withdrawn IS NOT TRUE
  AND (r.unread OR (r.handover IS DISTINCT FROM 'failed'
                    AND NOT coalesce(r.untraced AND r.handover = 'dropped', false)))
GROUP BY ALL;

CREATE TABLE closed_by_hand AS
SELECT message_id, min(closed_at) AS closed_at
FROM addressed JOIN facts.closings ON item_id = message_id AND sent_at <= up_to WHERE command = 'done' GROUP BY ALL;

CREATE TABLE fates AS
SELECT agent_id, m.agent, message_id, m.sender_id, m.purpose, m.untraced, stored_row, unstored_row,
       CASE WHEN d.done_at IS NOT NULL THEN 'done'
            WHEN coalesce(t.completed_at, answered_at, handed_again_at, closed_at) IS NOT NULL THEN 'taken_up'
            WHEN o.message_id IS NOT NULL THEN 'repeated'
            WHEN coalesce(t.last_outcome, d.outcome) = 'open' THEN 'running'
            WHEN coalesce(t.last_outcome, d.outcome) = 'stopped' THEN 'stopped'
            WHEN coalesce(t.last_outcome, d.outcome) IS NOT NULL THEN 'died'
            WHEN d.deliveries > 0 THEN 'delivered'
            WHEN m.withdrawn THEN 'withdrawn'
            ELSE 'unseen' END AS fate,
       d.delivered_at, coalesce(d.done_at, least(t.completed_at, answered_at, handed_again_at), closed_at) AS done_at,
       coalesce(d.deliveries, 0) AS deliveries, t.first_turn_id, t.last_turn_id, coalesce(t.deaths, 0) AS deaths,
       coalesce(t.watchdog_kills, 0) AS watchdog_kills, coalesce(w.pending_copies, 0) AS pending_copies, w.retry_at
FROM addressed m
LEFT JOIN delivered d USING (message_id)
LEFT JOIN tries t USING (message_id)
LEFT JOIN answered USING (message_id)
LEFT JOIN handed_again USING (message_id)
LEFT JOIN closed_by_hand USING (message_id)
LEFT JOIN outdated o USING (message_id)
LEFT JOIN on_their_way w USING (message_id);

CREATE TABLE main.messages AS
WITH whole AS (
    SELECT f.*, m.* EXCLUDE (agent, purpose, untraced) FROM facts.messages m JOIN fates f ON stored_row = m.rowid
    UNION ALL BY NAME
    SELECT f.*, ref, sender, kind, body, sent_at, evidence FROM unstored u JOIN fates f ON unstored_row = u.rowid
),
queued AS (
    SELECT message_id, turn_id, evidence
    FROM (SELECT message_id, arg_max(intake, sighting) AS intake FROM identified WHERE via = 'queue' GROUP BY ALL)
    JOIN facts.intakes i ON i.rowid = intake
)
SELECT agent_id, agent, source, message_id, ref, coalesce(other_refs, []) AS other_refs, parent_ref, sender, sender_id,
       body, sent_at, purpose, coalesce(kind, 'message') AS kind, fate, handover, handover_note, handed_at, coalesce(unread, false) AS unread, held,
       held_ref, waits_for, due_at, coalesce(untraced, false) AS untraced, coalesce(in_doubt, false) AS in_doubt,
       coalesce(withdrawn, false) AS withdrawn, send_options, position, delivered_at, done_at, deliveries, first_turn_id,
       last_turn_id, q.turn_id AS queued_turn_id, deaths, watchdog_kills, pending_copies, retry_at, origin, m.evidence,
       handover_evidence, q.evidence AS queue_evidence
FROM whole m LEFT JOIN queued q USING (message_id);
