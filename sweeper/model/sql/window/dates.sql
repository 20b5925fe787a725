-- When each fact began, of the parsers that know no window and so give their whole history. `digest` covers what a
-- verdict rests on, and leaves out what may change with the clock alone. `id` names a fact whose date may be changed.

CREATE TABLE recent.dates AS
WITH whole AS (SELECT source FROM facts.sources WHERE NOT windowed)
SELECT sent_at AS begun_at, hash(source, agent, session_id, ref) AS id,
       -- A fleet may take any later word for the answer that finishes a message. Neither state is a loss.
       hash(id, sent_at, sender, body, purpose, kind, is_request, replace(handover, 'finished', 'handed'), handed_at,
            unread, held, withdrawn) AS digest
FROM facts.messages SEMI JOIN whole USING (source)
UNION ALL
SELECT started_at, hash(source, session_id, turn_id) AS id, hash(id, started_at, last_at, ended_at, outcome)
FROM facts.turns SEMI JOIN whole USING (source)
UNION ALL
SELECT fired_at, NULL, hash(source, agent, session_id, schedule_id, fired_at, outcome, failure, withdrawn)
FROM facts.wakes SEMI JOIN whole USING (source)
UNION ALL
-- A receipt is as old as its message.
SELECT least(m.sent_at, d.delivered_at), NULL, hash(source, agent, ref, d.turn_id, d.delivered_at)
FROM (FROM facts.deliveries SEMI JOIN whole USING (source)) d LEFT JOIN facts.messages m USING (source, agent, ref)
UNION ALL
SELECT taken_at, NULL, hash(source, session_id, turn_id, taken_at, via) FROM facts.intakes SEMI JOIN whole USING (source)
UNION ALL
SELECT started_at, NULL, hash(source, session_id, job_id, last_at, ended_at, outcome, taken_in)
FROM facts.jobs SEMI JOIN whole USING (source)
UNION ALL
SELECT latest, NULL, hash(source, agent, cause, latest, position) FROM facts.restarts SEMI JOIN whole USING (source);
