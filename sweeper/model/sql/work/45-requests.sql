-- A request is finished by a word back to its sender, and not by the end of its turn. The agent may have answered by a
-- way that nothing records, so silence makes no loss: the request waits, at the stage `unreplied`.
-- only if: FROM facts.messages WHERE is_request

CREATE TABLE requests AS
SELECT s.work_id, p.agent_id, x.agent, p.sender_id, p.sender, p.given_at, s.since,
       greatest(m.delivered_at, t.started_at) - INTERVAL 2 SECONDS AS taken_at, s.stage
FROM (SELECT rowid AS stored_row FROM facts.messages WHERE is_request) JOIN addressed x USING (stored_row)
JOIN standings s ON s.work_id = x.message_id JOIN pieces p USING (work_id) JOIN main.messages m USING (message_id)
LEFT JOIN main.turns t ON t.agent_id = p.agent_id AND t.turn_id = p.last_turn_id
WHERE x.purpose = 'work' AND p.sender_id <> p.agent_id AND NOT p.withdrawn
  AND (s.stage = 'done' OR (s.stage = 'recovered' AND t.outcome = 'completed'));

-- To end a task that the sender set is an answer too.
CREATE TABLE words_back AS
SELECT r.work_id, m.message_id AS word_id FROM requests r
JOIN addressed m ON m.sender_id = r.agent_id AND m.agent_id = r.sender_id AND m.sent_at >= r.taken_at
WHERE m.purpose <> 'sweeper'
QUALIFY row_number() OVER (PARTITION BY r.work_id ORDER BY m.sent_at DESC) <= 10
UNION ALL
SELECT r.work_id, c.claim_id FROM requests r
JOIN main.claims c ON c.kind = 'task' AND c.agent_id = r.agent_id AND c.requester = r.sender
    AND c.released_at >= r.taken_at;

CREATE TABLE overdue_requests AS
SELECT r.* FROM requests r JOIN thresholds s USING (agent_id)
JOIN idleness i ON i.agent_id = r.agent_id AND i.grace = s.message_grace
WHERE r.since <= sweep_now() - s.answer_within
  AND (i.idle OR i.passed_by >= r.since + s.answer_within - i.grace)
  AND NOT EXISTS (FROM main.agents a WHERE a.agent_id IN (r.agent_id, r.sender_id)
                                       AND (a.disabled_since IS NOT NULL OR NOT a.registered))
  -- It has passed work on, which is under way, has only just ended, or has a loss of its own to show.
  AND NOT EXISTS (FROM pieces p JOIN standings o USING (work_id)
                  WHERE p.sender_id = r.agent_id AND p.given_at BETWEEN r.taken_at AND r.since
                    AND (o.cut_off OR o.stage IN ('running', 'blocked', 'queued', 'retrying')
                         OR o.since > sweep_now() - s.answer_within));

-- A request in return is no answer while it has none itself: those two wait on each other.
CREATE TABLE unreplied AS
WITH silent AS (FROM overdue_requests ANTI JOIN words_back USING (work_id))
SELECT work_id, since, 'unreplied' AS stage, false AS cut_off, false AS failed, true AS taken,
       'the turn that had it completed, and ' || agent || ' has not answered ' || sender AS note,
       'an answer from ' || agent AS waits_on
FROM overdue_requests
ANTI JOIN (FROM words_back WHERE word_id NOT IN (SELECT work_id FROM silent)) USING (work_id);

CREATE TABLE request_standings AS
FROM unreplied
UNION ALL BY NAME
SELECT s.* REPLACE ('a turn took it in and completed, and ' || r.agent || ' has answered ' || r.sender AS note)
FROM (FROM requests SEMI JOIN words_back USING (work_id) ANTI JOIN unreplied USING (work_id)) r
JOIN standings s USING (work_id) WHERE r.stage = 'done';

DELETE FROM standings WHERE work_id IN (SELECT work_id FROM request_standings);
INSERT INTO standings BY NAME FROM request_standings;
