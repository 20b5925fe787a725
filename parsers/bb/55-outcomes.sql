-- Which turn took each message.

-- A message keeps the id of its queue row, if that was ever seen.
CREATE TABLE once_queued AS
SELECT d.thread_id, part_id, id, q.sent_at AS queued_at, q.place AS queue_place
FROM (FROM drained QUALIFY row_number() OVER (PARTITION BY thread_id, part_id ORDER BY id) = 1) d
JOIN queue q USING (id);

CREATE VIEW requested AS
SELECT r.*, coalesce(q.id, part_id) AS ref, queued_at, queue_place
FROM request_parts r LEFT JOIN once_queued q USING (thread_id, part_id);

CREATE TABLE deliveries AS
SELECT * EXCLUDE (event) FROM (
    SELECT thread_id AS agent, ref, turn_id, min(a.ts) AS delivered_at, arg_min(a.event, a.ts) AS event
    FROM acceptances a JOIN requested USING (thread_id, request_id) GROUP BY ALL
) JOIN citations USING (event);
