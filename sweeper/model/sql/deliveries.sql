-- Joins the fleet's store to the recipient's transcript. A transcript shows no message id, so a header is matched to
-- a stored message by sender, time and body.

CREATE TABLE stored AS
SELECT source || '/' || agent AS agent_id, source || '/' || agent || '/message/' || ref AS message_id, *,
       squash(body) AS body_key
FROM facts.messages WHERE by_now(sent_at);

-- Prompts that were queued together are merged, oldest first. A header older than the one before it is a quotation.
CREATE TABLE sightings AS
WITH judged AS (
    SELECT *,
           coalesce(stamp < max(stamp) OVER earlier, false) AS quoted,
           first_value(opens) OVER in_intake AND NOT quoted AS plain
    FROM headers
    WINDOW in_intake AS (PARTITION BY agent_id, intake_id ORDER BY starts),
           earlier AS (in_intake ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
cut AS (
    SELECT *, min(starts) FILTER (NOT quoted) OVER (
               PARTITION BY agent_id, intake_id ORDER BY starts ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING
           ) AS next_starts
    FROM judged
)
SELECT row_number() OVER (ORDER BY taken_at, intake_id, starts) AS sighting, * EXCLUDE (text, next_starts),
       trim(substr(text, ends + 1, coalesce(next_starts, length(text)) - ends), e' \n') AS body,
       squash(body) AS body_key,
       CASE WHEN next_starts IS NOT NULL THEN squash(substr(text, ends + 1)) END AS rest_key
FROM cut;

-- The stamp is the time of the hand-over, which trails the row by however long a session took to start.
CREATE TABLE candidates AS
WITH near AS (
    SELECT *, regexp_replace(sender, '^.*/', '') AS bare_sender,  -- a header leaves out the team
           unnest(list_distinct([date_trunc('hour', sent_at - INTERVAL 2 SECONDS),
                                    date_trunc('hour', sent_at + INTERVAL 5 MINUTES)])) AS hour
    FROM stored
),
fits AS (
    SELECT s.sighting, s.stamp, s.via, m.message_id, m.sent_at, m.body_key,
           CASE WHEN s.body_key = m.body_key THEN 0
                WHEN starts_with(coalesce(s.rest_key, s.body_key), m.body_key) THEN 1
                WHEN left(s.body_key, 40) = left(m.body_key, 40) THEN 2 END AS misfit
    FROM sightings s JOIN near m ON m.agent_id = s.agent_id AND m.bare_sender = s.sender
        AND m.hour = date_trunc('hour', s.stamp)
    WHERE s.stamp BETWEEN m.sent_at - INTERVAL 2 SECONDS AND m.sent_at + INTERVAL 5 MINUTES AND misfit IS NOT NULL
),
best AS (FROM fits QUALIFY rank() OVER (PARTITION BY sighting ORDER BY misfit, length(body_key) DESC) = 1)
-- A replay repeats the stamp and a new send has a new one, so each message has one: the first after it.
FROM best
QUALIFY rank() OVER (PARTITION BY message_id ORDER BY stamp < date_trunc('second', sent_at),
                     abs(epoch(stamp - sent_at))) = 1;

-- Equal texts sent in one second share a stamp. Their sightings are dealt out among them in turn. If there are too
-- few, the newest get them, since of equal texts only the newest is owed.
CREATE TABLE matched AS
SELECT sighting, message_id FROM (
    SELECT *, count(*) OVER (PARTITION BY sighting) AS twins,
           row_number() OVER (PARTITION BY sighting ORDER BY sent_at, message_id) - 1 AS twin,
           count(*) OVER (PARTITION BY message_id, via = 'queue') AS seen,
           row_number() OVER (PARTITION BY message_id, via = 'queue' ORDER BY sighting) - 1 AS nth
    FROM candidates
) WHERE (nth + greatest(twins - seen, 0)) % twins = twin
UNION ALL
SELECT sighting, message_id FROM sightings JOIN stored USING (agent_id, ref, sender);

-- With no stored row, one message is one sender, stamp and body.
CREATE TABLE identified AS
SELECT s.*, m.message_id IS NOT NULL AS in_store,
       coalesce(m.message_id, agent_id || '/seen/' || left(md5(concat_ws('|', sender, stamp, ref, body_key)), 12))
           AS message_id
FROM sightings s LEFT JOIN matched m USING (sighting) JOIN roster a USING (agent_id)
WHERE m.message_id IS NOT NULL OR plain OR via = 'tool' OR (a.fleet IS NULL AND NOT quoted);

-- Only a plain prompt delivers a message again. Listing an inbox twice, or quoting a header, does not.
CREATE TABLE by_header AS
SELECT agent_id, message_id, intake_id, turn_id, taken_at, via, evidence
FROM identified WHERE via <> 'queue'
QUALIFY (plain AND via = 'prompt') OR row_number() OVER (PARTITION BY message_id ORDER BY sighting) = 1;

CREATE TABLE intake_lines AS
SELECT agent_id, intake_id, turn_id, taken_at, via, evidence, as_lines(text) AS lines
FROM intakes WHERE via = 'prompt' AND len(markers_in(text)) = 0;

-- A message can also arrive with no header that a parser knows: folded into a session's first prompt, or after the
-- fleet changed its wording. To miss that would be to send it twice.
CREATE TABLE by_body AS
WITH unseen AS (
    SELECT agent_id, message_id, sent_at, as_lines(body) AS lines FROM stored
    ANTI JOIN by_header USING (message_id)
    WHERE purpose IS DISTINCT FROM 'automatic' AND body_key <> ''
      AND sent_at + INTERVAL 1 DAY >= (SELECT min(taken_at) FROM intakes)
),
headerless AS (FROM intake_lines ANTI JOIN (FROM identified WHERE in_store AND plain) USING (agent_id, intake_id))
SELECT agent_id, message_id, i.intake_id, i.turn_id, i.taken_at, i.via, i.evidence
FROM unseen m JOIN headerless i USING (agent_id)
WHERE i.taken_at >= m.sent_at - INTERVAL 2 SECONDS AND holds_lines(i.lines, m.lines)
QUALIFY row_number() OVER (PARTITION BY message_id ORDER BY i.taken_at) = 1;

CREATE TABLE by_receipt AS
SELECT m.agent_id, m.message_id, d.turn_id, d.delivered_at AS taken_at, 'prompt' AS via, d.evidence
FROM facts.deliveries d JOIN stored m USING (source, agent, ref) WHERE by_now(d.delivered_at);

CREATE TABLE main.deliveries AS
SELECT agent_id, a.agent, message_id, turn_id, taken_at AS delivered_at, via,
       row_number() OVER (PARTITION BY message_id ORDER BY taken_at, intake_id) AS number, d.evidence
FROM (FROM by_header UNION ALL BY NAME FROM by_body UNION ALL BY NAME FROM by_receipt) d
JOIN roster a USING (agent_id);

-- Where sweeper's own markers turned up. Only this confirms a re-send.
CREATE TABLE main.markers AS
WITH marked AS (SELECT *, unnest(markers_in(body)) AS marker FROM stored WHERE contains(body, '[sweeper-')),
seen AS (
    SELECT agent_id, unnest(markers_in(text)) AS marker, turn_id, taken_at, evidence
    FROM intakes WHERE via <> 'queue' AND contains(text, '[sweeper-')
    UNION ALL
    SELECT agent_id, marker, turn_id, taken_at, d.evidence FROM by_receipt d JOIN marked USING (agent_id, message_id)
)
SELECT agent_id, marker, turn_id, taken_at AS delivered_at, t.outcome, t.ended_at, s.evidence
FROM seen s LEFT JOIN main.turns t USING (agent_id, turn_id)
QUALIFY row_number() OVER (PARTITION BY agent_id, marker, turn_id ORDER BY taken_at) = 1
UNION ALL
SELECT agent_id, marker, NULL, handed_at, CASE handover WHEN 'finished' THEN 'completed' ELSE 'open' END,
       CASE handover WHEN 'finished' THEN handed_at END, coalesce(handover_evidence, m.evidence)
FROM marked m JOIN roster USING (agent_id) ANTI JOIN seen USING (agent_id, marker)
WHERE gives_receipts AND handover IN ('handed', 'finished') AND handed_at IS NOT NULL;
