-- What ties one time to another. No window may begin inside a span that still matters.

CREATE VIEW ledger_entries AS
SELECT item_id AS work_id, created_at AS entered_at FROM facts.sends
UNION ALL SELECT item_id, closed_at FROM facts.closings;

CREATE TABLE next.spans AS
SELECT started_at AS begun_at, greatest(last_at, ended_at) AS ended_at FROM main.turns
UNION ALL SELECT given_at, since FROM main.work
UNION ALL SELECT given_at, entered_at FROM main.work JOIN ledger_entries USING (work_id)
UNION ALL SELECT fired_at, greatest(delivered_at, failed_at) FROM main.wakes
UNION ALL SELECT sent_at, greatest(handed_at, delivered_at, done_at) FROM main.messages
UNION ALL SELECT sent_at, taken_at FROM addressed JOIN identified USING (message_id)
UNION ALL SELECT sent_at, taken_at FROM addressed JOIN by_receipt USING (message_id);

-- For this long, time alone may change a verdict.
CREATE TABLE next.patience AS
SELECT max(greatest(silence, working_silence, context_window, message_grace, queue_silence, wake_grace, answer_within,
                    take_over_after, followed_up, confirm_within)) AS longest
FROM thresholds;

CREATE TABLE next.by_mail AS FROM by_mail;
CREATE TABLE next.side_sessions AS FROM side_sessions;
CREATE TABLE next.deafness AS FROM deafness;

-- Since the archive was written, something from before the cut has been shown, has arrived, was sent or was closed,
-- or was lost and has been done after all, or was withdrawn with an agent that is now back.
-- A message that is listed by its id alone, and is in no store, may be of any age.
INSERT INTO facts.late_evidence
SELECT NULL FROM identified i JOIN addressed m USING (message_id)
WHERE taken_at > archived_at() AND (sent_at < window_cut() OR (NOT in_store AND i.ref IS NOT NULL))
UNION ALL
SELECT NULL FROM main.wakes WHERE fired_at < window_cut() AND delivered_at > archived_at()
UNION ALL
SELECT NULL FROM main.work
WHERE state = 'done' AND given_at >= window_cut() AND since > archived_at()
  AND loss_key_of(kind, agent_id, sender, text) IN (FROM carried.losses)
UNION ALL
SELECT NULL FROM main.agents SEMI JOIN carried.disabled USING (agent_id) WHERE disabled_since IS NULL
UNION ALL
SELECT NULL FROM ledger_entries ANTI JOIN (FROM main.work WHERE given_at >= window_cut()) USING (work_id)
WHERE entered_at > archived_at();
