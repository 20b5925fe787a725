-- What ties one time to another. No window may begin inside a span that still matters.

CREATE TABLE next.entries AS
SELECT item_id AS work_id, created_at AS entered_at FROM facts.sends
UNION ALL SELECT item_id, asked_at FROM facts.questions
UNION ALL SELECT item_id, closed_at FROM facts.closings;

CREATE TABLE next.spans AS
SELECT started_at AS begun_at, greatest(last_at, ended_at) AS ended_at FROM main.turns
UNION ALL SELECT given_at, since FROM main.work
UNION ALL SELECT given_at, entered_at FROM main.work JOIN next.entries USING (work_id)
-- A sender answers a question in the turn that takes it in.
UNION ALL SELECT given_at, t.last_at FROM main.work w JOIN facts.questions q ON q.item_id = w.work_id
          JOIN main.markers k ON k.agent_id = w.sender_id AND ref_in(k.marker) = marker_ref(q.key)
          JOIN main.turns t ON t.agent_id = k.agent_id AND t.turn_id = k.turn_id
UNION ALL SELECT fired_at, greatest(delivered_at, failed_at) FROM main.wakes
UNION ALL SELECT sent_at, greatest(handed_at, delivered_at, done_at) FROM main.messages
UNION ALL SELECT sent_at, taken_at FROM addressed JOIN identified USING (message_id)
UNION ALL SELECT sent_at, taken_at FROM addressed JOIN by_receipt USING (message_id);

-- A request with no word back counts as done while its agent is busy, or has passed work on. It may yet be overdue.
CREATE TABLE next.requests AS
WITH able AS (SELECT agent_id FROM main.agents WHERE registered AND disabled_since IS NULL),
words AS (
    SELECT sender_id AS agent_id, agent AS sender, sent_at FROM addressed WHERE purpose <> 'sweeper'
    UNION ALL SELECT agent_id, requester, released_at FROM main.claims WHERE kind = 'task'
)
SELECT w.agent_id, given_at, since
FROM (SELECT rowid AS stored_row FROM facts.messages WHERE is_request) JOIN addressed m USING (stored_row)
JOIN main.work w ON work_id = message_id
LEFT JOIN (SELECT agent_id, sender, max(sent_at) AS said_at FROM words GROUP BY ALL) b
    ON b.agent_id = w.agent_id AND b.sender = w.sender
WHERE stage IN ('done', 'recovered') AND purpose = 'work' AND NOT coalesce(said_at >= given_at, false)
  AND w.sender_id <> w.agent_id AND w.agent_id IN (FROM able) AND w.sender_id IN (FROM able);

-- For this long, time alone may change a verdict.
CREATE TABLE next.patience AS
SELECT max(greatest(silence, working_silence, context_window, message_grace, queue_silence, wake_grace, answer_within,
                    take_over_after, followed_up, confirm_within)) AS longest
FROM thresholds;

CREATE TABLE next.by_mail AS FROM by_mail;
CREATE TABLE next.side_sessions AS FROM side_sessions;
CREATE TABLE next.deafness AS FROM deafness;

-- Since the archive was written, something from before the cut has been shown, has arrived, was sent, asked about or
-- closed, or was lost and has been done after all, or was withdrawn with an agent that is now back.
-- A message that is listed by its id alone, and is in no store, may be of any age.
INSERT INTO facts.late_evidence
SELECT NULL FROM identified i JOIN addressed m USING (message_id)
WHERE taken_at > judged_at() AND (sent_at < window_cut() OR (NOT in_store AND i.ref IS NOT NULL))
UNION ALL
SELECT NULL FROM by_receipt JOIN addressed USING (message_id) WHERE taken_at > judged_at() AND sent_at < window_cut()
UNION ALL
SELECT NULL FROM main.wakes WHERE fired_at < window_cut() AND delivered_at > judged_at()
UNION ALL
SELECT NULL FROM main.work
WHERE state = 'done' AND given_at >= window_cut() AND since > judged_at()
  AND loss_key_of(kind, agent_id, sender, text) IN (FROM carried.losses)
UNION ALL
SELECT NULL FROM main.agents SEMI JOIN carried.disabled USING (agent_id) WHERE disabled_since IS NULL
UNION ALL
SELECT NULL FROM next.entries ANTI JOIN carried.entries USING (work_id, entered_at)
ANTI JOIN (FROM main.work WHERE given_at >= window_cut()) USING (work_id);

-- A new message has the id of an archived one.
INSERT INTO facts.late_evidence
SELECT NULL FROM carried.message_ids
WHERE id_key IN (SELECT md5_number_lower(message_id) FROM addressed WHERE sent_at >= window_cut());

-- A word has been said that bears on work which was archived unsettled.
INSERT INTO facts.late_evidence
SELECT NULL FROM (
    SELECT unnest(word_keys_of(agent_id, sender, sender_id, agent_id, parent_ref, body)) AS word_key, sent_at
    FROM main.messages
    WHERE sent_at >= window_cut() AND purpose NOT IN ('automatic', 'sweeper')
      AND (sender IN (SELECT sender FROM carried.silences) OR sender_id IN (SELECT agent_id FROM carried.silences))
) JOIN carried.silences USING (word_key)
WHERE sent_at > since;

-- An archived miss is awaited no longer, or a later artifact has made up for it.
INSERT INTO facts.late_evidence
SELECT NULL FROM carried.misses m JOIN main.work w USING (work_id) WHERE m.awaited AND NOT w.awaited
UNION ALL
SELECT NULL FROM carried.misses m JOIN facts.occurrences o USING (name) WHERE o.opened_at > m.opened_at AND made_at IS NOT NULL;
