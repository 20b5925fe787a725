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

-- A repeat has the same sender and body, the original as its parent, or sweeper's marker for it. There may be thousands
-- with one body, so those are never paired with each other: each looks up a running total of the ones after it.
CREATE TABLE equal_texts AS
SELECT message_id, key_of(concat_ws(' ', body_key, key_of(agent_id), sender)) AS series, sent_at, due_at, waits_for,
       handover, untraced, unread, withdrawn, coalesce(handed_at, sent_at) AS handed_at
FROM addressed SEMI JOIN undone USING (agent_id, sender, body_key) WHERE sent_at IS NOT NULL;

CREATE TABLE linked_repeats AS
SELECT m.message_id, r.message_id AS repeat_id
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
SELECT message_id, agent_id, i.turn_id
FROM cut_off m JOIN (
    SELECT agent_id, t.lines, turn_id, taken_at
    FROM (SELECT agent_id, lines, min(delivered_at) AS delivered_at FROM cut_off GROUP BY ALL) t
    JOIN headerless h USING (agent_id) WHERE h.taken_at > t.delivered_at AND holds_lines(h.lines, t.lines)
) i USING (agent_id, lines)
WHERE i.taken_at > m.delivered_at;

-- The turns that took in one of those equal texts. A straggler took in an older copy than an earlier turn did.
CREATE TABLE equal_turns AS
SELECT *, row_number() OVER in_order AS place, sent_at < max(sent_at) OVER in_order AS straggler
FROM (
    SELECT series, agent_id, turn_id, max(sent_at) AS sent_at, max(delivered_at) AS delivered_at
    FROM equal_texts JOIN main.deliveries USING (message_id) SEMI JOIN main.turns USING (agent_id, turn_id)
    WHERE whole AND delivered_at IS NOT NULL GROUP BY ALL
)
WINDOW in_order AS (PARTITION BY series ORDER BY delivered_at, sent_at, turn_id ROWS UNBOUNDED PRECEDING);

-- A copy counts if it was sent at most five minutes before the message, and arrived no earlier than that did. Leaving
-- out the stragglers, that holds for every turn from some place on.
CREATE TABLE counted_from AS
WITH m AS (
    SELECT message_id, agent_id, series, u.sent_at - INTERVAL 5 MINUTES AS sent_after,
           coalesce(delivered_at, u.sent_at) AS delivered_from
    FROM undone u JOIN equal_texts USING (message_id)
),
by_sending AS (SELECT series, sent_at, min(place) AS place FROM equal_turns WHERE NOT straggler GROUP BY ALL),
by_arrival AS (SELECT series, delivered_at, min(place) AS place FROM equal_turns WHERE NOT straggler GROUP BY ALL)
SELECT m.*, CASE WHEN s.place >= a.place THEN s.place WHEN s.place < a.place THEN a.place END AS place
FROM m ASOF LEFT JOIN by_sending s ON s.series = m.series AND s.sent_at > m.sent_after
ASOF LEFT JOIN by_arrival a ON a.series = m.series AND a.delivered_at >= m.delivered_from;

-- Each other turn that had the work in hand, in any form.
CREATE TABLE single_tries AS
WITH turns_of AS (
    SELECT message_id, agent_id, turn_id FROM undone JOIN taken_deliveries USING (message_id, agent_id)
    UNION
    FROM shown_again
    UNION
    SELECT m.message_id, m.agent_id, t.turn_id
    FROM counted_from m JOIN (FROM equal_turns WHERE straggler) t USING (series)
    WHERE t.sent_at > m.sent_after AND t.delivered_at >= m.delivered_from
    UNION
    SELECT m.message_id, m.agent_id, d.turn_id
    FROM undone m JOIN linked_repeats r USING (message_id) JOIN main.deliveries d ON d.message_id = r.repeat_id
    WHERE d.whole AND d.delivered_at >= coalesce(m.delivered_at, m.sent_at)
    UNION
    SELECT m.message_id, m.agent_id, k.turn_id
    FROM undone m JOIN main.markers k ON k.agent_id = m.agent_id AND ref_in(k.marker) = marker_ref(m.message_id)
    WHERE k.delivered_at >= m.sent_at
)
SELECT o.* FROM turns_of o LEFT JOIN counted_from m USING (message_id)
LEFT JOIN equal_turns t ON t.series = m.series AND t.turn_id = o.turn_id
WHERE NOT coalesce(t.place >= m.place AND NOT t.straggler, false);

CREATE TABLE tries AS
WITH each_turn AS NOT MATERIALIZED (
    SELECT agent_id, turn_id, CASE WHEN outcome = 'completed' THEN ended_at END AS completed_at, next_started_at,
           {started_at: started_at, turn_id: turn_id, outcome: outcome} AS turn,
           (outcome IN ('died', 'failed'))::INT AS deaths,
           coalesce(outcome = 'died' AND restart_cause = 'watchdog', false)::INT AS watchdog_kills
    FROM main.turns
),
totals AS (
    SELECT series, place, min(completed_at) OVER onwards AS completed_at,
           min(next_started_at) OVER onwards AS next_started_at, min(turn) OVER onwards AS first_turn,
           max(turn) OVER onwards AS last_turn, sum(deaths) OVER onwards AS deaths,
           sum(watchdog_kills) OVER onwards AS watchdog_kills
    FROM equal_turns JOIN each_turn USING (agent_id, turn_id) WHERE NOT straggler
    WINDOW onwards AS (PARTITION BY series ORDER BY place DESC ROWS UNBOUNDED PRECEDING)
)
SELECT message_id, min(completed_at) AS completed_at, min(next_started_at) AS next_started_at,
       min(first_turn).turn_id AS first_turn_id, max(last_turn).turn_id AS last_turn_id,
       max(last_turn).outcome AS last_outcome, sum(deaths)::BIGINT AS deaths, sum(watchdog_kills)::BIGINT AS watchdog_kills
FROM (
    SELECT message_id, t.* FROM counted_from JOIN totals t USING (series, place)
    UNION ALL BY NAME
    SELECT *, turn AS first_turn, turn AS last_turn FROM single_tries JOIN each_turn USING (agent_id, turn_id)
)
GROUP BY message_id;

-- An answer that names the message counts only if it came after the dead turn: an ack from that turn is no result.
CREATE TABLE answered AS
SELECT m.message_id, min(r.sent_at) AS answered_at
FROM undone m LEFT JOIN tries t USING (message_id)
JOIN addressed r ON r.sender_id = m.agent_id AND r.parent_ref = m.ref
LEFT JOIN main.turns last_try ON last_try.agent_id = m.agent_id AND last_try.turn_id = t.last_turn_id
WHERE m.delivered_at IS NULL
   OR r.sent_at >= CASE WHEN last_try.outcome = 'open' AND t.deaths > 0 THEN NULL ELSE last_try.next_started_at END
GROUP BY ALL;

-- The later copies that no transcript shows. Where none need, the fleet's word that one arrived must do.
CREATE TABLE unseen_copies AS
WITH copies AS (
    FROM equal_texts
    UNION ALL BY NAME
    SELECT r.message_id, r.sent_at, m.message_id AS original_id, r.due_at, r.waits_for, r.handover, r.untraced, r.unread,
           r.withdrawn, coalesce(r.handed_at, r.sent_at) AS handed_at
    FROM linked_repeats p JOIN undone m USING (message_id) JOIN addressed r ON r.message_id = p.repeat_id
    WHERE r.sent_at > m.sent_at AND NOT coalesce(r.sender = m.sender AND r.body_key = m.body_key, false)
),
judged AS (
    SELECT message_id, series, sent_at, original_id,
           CASE WHEN unseen AND untraced AND handover = 'finished' THEN handed_at END AS finished_at,
           CASE WHEN unseen AND untraced AND handover = 'handed' THEN handed_at END AS handed_over_at,
           coalesce(unseen AND withdrawn IS NOT TRUE AND (unread OR (
               handover IS DISTINCT FROM 'failed' AND NOT coalesce(untraced AND handover = 'dropped', false))), false)
               AS pending,
           CASE WHEN pending AND waits_for IS NOT NULL THEN due_at END AS retry_at
    FROM (SELECT *, message_id NOT IN (SELECT message_id FROM main.deliveries) AS unseen FROM copies)
),
after_each AS (
    SELECT message_id, min(finished_at) OVER later AS finished_at, min(handed_over_at) OVER later AS handed_over_at,
           sum(pending::INT) OVER later AS pending, min(retry_at) OVER later AS retry_at
    FROM judged WHERE original_id IS NULL
    WINDOW later AS (PARTITION BY series ORDER BY epoch_us(sent_at) RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
    UNION ALL
    SELECT original_id, finished_at, handed_over_at, pending::INT, retry_at FROM judged WHERE original_id IS NOT NULL
)
SELECT message_id, sum(pending)::BIGINT AS pending_copies, min(retry_at) AS retry_at,
       min(least(finished_at, CASE WHEN handover = 'dropped' THEN handed_over_at END)) AS handed_again_at
FROM after_each JOIN undone USING (message_id) GROUP BY message_id;

-- Of equal texts that are all undone, only the newest is owed.
CREATE TABLE outdated AS
SELECT message_id FROM undone WHERE withdrawn IS NOT TRUE AND waits_for IS NULL
QUALIFY row_number() OVER (PARTITION BY agent_id, sender, body_key ORDER BY sent_at DESC, message_id DESC) > 1;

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
LEFT JOIN closed_by_hand USING (message_id)
LEFT JOIN outdated o USING (message_id)
LEFT JOIN unseen_copies w USING (message_id);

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
