-- Joins the fleet's store to the recipient's transcript. A transcript shows no message id, so a header is matched to
-- a stored message by sender, time and body.

-- The messages that sweeper sent. An agent may quote or forward one, and that is its own message. So one that is not
-- under sweeper's name must read as a letter and be the first to carry its marker, and can be under an agent's name only
-- in a fleet that re-sends a message with its first sender and options.
CREATE TABLE own_messages AS
WITH marked AS (
    SELECT rowid AS stored_row, *, markers_in(body)[1] AS marker FROM facts.messages
    WHERE contains(body, '[sweeper-') AND by_now(sent_at)
)
SELECT stored_row, items_in(body) AS items
FROM marked m
WINDOW carriers AS (PARTITION BY marker ORDER BY sent_at, position, stored_row)
QUALIFY starts_with(body, '[' || marker || ']') AND (
    regexp_replace(sender, '^.*/', '') IN (FROM facts.own_names)
    OR (is_letter(body) AND sender IS DISTINCT FROM agent
        AND agent = first_value(agent) OVER carriers AND sender IS NOT DISTINCT FROM first_value(sender) OVER carriers
        AND (send_options IS NOT NULL
             OR NOT EXISTS (FROM facts.agents a WHERE a.source = m.source AND a.agent = m.sender))));

-- A printed message can be traced if the agent's latest session at the time has a transcript.
CREATE TABLE traceable AS
WITH beginnings AS (
    SELECT agent_id, started_at, true AS written FROM owned_sessions
    UNION ALL
    SELECT source || '/' || agent, min(since), false
    FROM facts.session_owners ANTI JOIN facts.sessions USING (session_id) GROUP BY source, agent, session_id
)
SELECT stored_row
FROM (SELECT rowid AS stored_row, source || '/' || agent AS agent_id, coalesce(handed_at, sent_at) AS read_at
      FROM facts.messages WHERE printed) m
ASOF JOIN (FROM beginnings WHERE started_at IS NOT NULL) b
    ON b.agent_id = m.agent_id AND b.started_at <= read_at + INTERVAL 1 SECOND  -- a fleet may keep whole seconds
WHERE written AND m.agent_id NOT IN (SELECT unnest(agent_ids) FROM owned_sessions WHERE len(agent_ids) > 1);

CREATE TABLE stored AS
SELECT stored_row, coalesce(session_agent, source || '/' || agent) AS agent_id, agent_id || '/message/' || ref AS message_id,
       sender_session,
       ref, other_refs, parent_ref, sender, sent_at, handover, handed_at, unread, withdrawn, waits_for, printed,
       -- A fleet's call to read the inbox may come as another session's message.
       CASE WHEN session_agent IS NOT NULL AND regexp_matches(
                body, (SELECT string_agg('(?:' || pattern || ')', '|') FROM facts.own_prompts))
            THEN 'automatic' ELSE purpose END AS purpose,
       untraced AND stored_row NOT IN (FROM traceable) AS untraced,
       due_at, key_of(squashed) AS body_key, key_of(left(squashed, 40)) AS start_key, length(squashed) AS size,
       items IS NOT NULL AS is_own, markers_of(items) AS markers
FROM (SELECT rowid AS stored_row, *, squash(body) AS squashed FROM facts.messages WHERE by_now(sent_at))
LEFT JOIN own_messages USING (stored_row) LEFT JOIN session_agents USING (source, session_id);

-- Prompts that were queued together are merged, oldest first. A header older than the one before it is a quotation.
CREATE TABLE cuts AS
WITH judged AS (
    SELECT *,
           coalesce(stamp < max(stamp) OVER earlier, false) AS quoted,
           first_value(opens) OVER in_intake AND NOT quoted AS plain
    FROM headers
    WINDOW in_intake AS (PARTITION BY intake ORDER BY starts),
           earlier AS (in_intake ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT row_number() OVER (ORDER BY taken_at, intake_id, starts) AS sighting, * EXCLUDE (intake_id, opens, starts)
FROM (
    SELECT *, min(starts) FILTER (NOT quoted) OVER (
               PARTITION BY intake ORDER BY starts ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS next_starts
    FROM judged
) JOIN intakes USING (intake);

CREATE VIEW sighted_bodies AS
SELECT c.*, trim(substr(text, ends + 1, coalesce(next_starts, length(text)) - ends), e' \n') AS body,
       substr(text, ends + 1) AS rest
FROM cuts c JOIN texts USING (intake);

CREATE TABLE sightings AS
SELECT * EXCLUDE (ends, next_starts, body, rest, squashed), key_of(squashed) AS body_key,
       key_of(left(squashed, 40)) AS start_key, says_cut(squashed) AS says_cut,
       left(md5(concat_ws('|', sender, stamp, ref, squashed)), 12) AS digest
FROM (SELECT *, squash(body) AS squashed FROM sighted_bodies);

-- A text that is masked anew has another digest. It keeps the one that sends, markers and closings know it by.
UPDATE sightings SET digest = kept.digest
FROM (
    SELECT sighting, min(right(k.item_id, 12)) AS digest
    FROM (FROM facts.masked_items WHERE right(item_id, 12) NOT IN (SELECT digest FROM sightings)) k
    JOIN sighted_bodies b ON b.agent_id = k.agent_id AND b.sender = k.sender AND coalesce(b.stamp, b.taken_at) = k.sent_at
    WHERE left(squash(b.body), 1000) = left(squash(k.text), 1000) GROUP BY ALL
) kept
WHERE sightings.sighting = kept.sighting;

-- The stamp is the time of the hand-over, which trails the row by however long a session took to start.
CREATE MACRO may_be_stamp_of(stamp, sent_at) AS stamp BETWEEN sent_at - INTERVAL 2 SECONDS AND sent_at + INTERVAL 5 MINUTES;

CREATE TABLE sent AS
SELECT stored_row, message_id, sent_at, size, start_key, agent_id,
       regexp_replace(sender, '^.*/', '') AS sender,  -- a header leaves out the team
       body_key
FROM stored WHERE agent_id IN (SELECT agent_id FROM sightings) AND sent_at IS NOT NULL;

-- One text may be sent thousands of times, so each message is paired only with the stamp that suits it best.
CREATE TABLE exact AS
WITH stamps AS (SELECT DISTINCT agent_id, sender, body_key, stamp FROM sightings WHERE stamp IS NOT NULL),
nearest AS (
    SELECT m.*, CASE WHEN NOT coalesce(may_be_stamp_of(a.stamp, sent_at), false) THEN b.stamp
                     WHEN b.stamp >= date_trunc('second', sent_at) AND sent_at - b.stamp < a.stamp - sent_at THEN b.stamp
                     ELSE a.stamp END AS stamp
    FROM sent m
    ASOF LEFT JOIN stamps b ON b.agent_id = m.agent_id AND b.sender = m.sender AND b.body_key = m.body_key AND b.stamp <= sent_at
    ASOF LEFT JOIN stamps a ON a.agent_id = m.agent_id AND a.sender = m.sender AND a.body_key = m.body_key AND a.stamp > sent_at
)
SELECT sighting, stamp, via, stored_row, message_id, sent_at, size, 0 AS misfit
FROM nearest JOIN sightings USING (agent_id, sender, body_key, stamp) WHERE may_be_stamp_of(stamp, sent_at);

-- A sighting that equals no message of its time is held against them all.
CREATE TABLE nearby AS
WITH inexact AS (
    SELECT s.* FROM sightings s
    ASOF LEFT JOIN sent m ON m.agent_id = s.agent_id AND m.sender = s.sender AND m.body_key = s.body_key
        AND m.sent_at <= s.stamp + INTERVAL 2 SECONDS
    WHERE NOT coalesce(may_be_stamp_of(s.stamp, m.sent_at), false)
),
near AS (
    SELECT *, unnest(list_distinct([date_trunc('hour', sent_at - INTERVAL 2 SECONDS),
                                    date_trunc('hour', sent_at + INTERVAL 5 MINUTES)])) AS hour
    FROM sent
)
SELECT s.sighting, s.stamp, s.via, m.stored_row, m.message_id, m.sent_at, m.size,
       CASE WHEN s.start_key = m.start_key THEN 3 END AS misfit
FROM inexact s JOIN near m ON m.agent_id = s.agent_id AND m.sender = s.sender AND m.hour = date_trunc('hour', s.stamp)
WHERE may_be_stamp_of(s.stamp, m.sent_at);

-- The misfit is 0 for an equal text, 1 if more follows it, 2 for a copy cut short, and 3 if only the starts agree.
CREATE TABLE candidates AS
WITH begun_with AS (
    SELECT sighting, stored_row,
           CASE WHEN starts_with(squash(s.rest), squash(m.body)) THEN 1
                WHEN starts_with(squash(m.body), before_cut(squash(s.body))) AND squash(s.body) <> '' THEN 2
                -- Cut inside a secret, whose start alone is not masked.
                WHEN contains(m.body, '[masked]') AND starts_with(
                    squash(m.body), squash(regexp_replace(s.body, '[\w+/.-]+$', '[masked]'))) AND squash(s.body) <> '' THEN 2
           END AS misfit
    FROM nearby JOIN sighted_bodies s USING (sighting) JOIN facts.messages m ON m.rowid = stored_row
),
best AS (
    SELECT n.* REPLACE (least(n.misfit, b.misfit) AS misfit)
    FROM nearby n LEFT JOIN begun_with b USING (sighting, stored_row) WHERE least(n.misfit, b.misfit) IS NOT NULL
    QUALIFY rank() OVER (PARTITION BY sighting ORDER BY least(n.misfit, b.misfit),
                         CASE WHEN least(n.misfit, b.misfit) <> 2 THEN size END DESC) = 1
)
-- A replay repeats the stamp and a new send has a new one, so each message has one: the first after it.
FROM (FROM exact UNION ALL BY NAME FROM best)
QUALIFY rank() OVER (PARTITION BY message_id ORDER BY stamp < date_trunc('second', sent_at),
                     abs(epoch(stamp - sent_at))) = 1;

-- Equal texts sent in one second share a stamp. Their sightings are dealt out among them in turn. If there are too
-- few, the newest get them, since of equal texts only the newest is owed.
CREATE TABLE matched AS
SELECT sighting, message_id, misfit FROM (
    SELECT *, count(*) OVER (PARTITION BY sighting) AS twins,
           row_number() OVER (PARTITION BY sighting ORDER BY sent_at, message_id) - 1 AS twin,
           count(*) OVER (PARTITION BY message_id, via = 'queue') AS seen,
           row_number() OVER (PARTITION BY message_id, via = 'queue' ORDER BY sighting) - 1 AS nth
    FROM candidates
) WHERE (nth + greatest(twins - seen, 0)) % twins = twin
UNION ALL
SELECT sighting, message_id, CASE WHEN s.body_key = m.body_key THEN 0 ELSE 3 END
FROM sightings s JOIN stored m USING (agent_id, ref, sender);

-- With no stored row, one message is one sender, stamp and body. A copy that merely differs is not taken for cut.
CREATE TABLE identified AS
SELECT s.* EXCLUDE (digest, says_cut), m.message_id IS NOT NULL AS in_store,
       CASE WHEN misfit <= 2 THEN misfit < 2 ELSE NOT says_cut END AS whole,
       coalesce(m.message_id, agent_id || '/seen/' || digest) AS message_id
FROM sightings s LEFT JOIN matched m USING (sighting) JOIN roster a USING (agent_id)
WHERE m.message_id IS NOT NULL OR plain OR via = 'tool' OR (a.fleet IS NULL AND NOT quoted);
DROP TABLE sightings;
DROP TABLE nearby;
DROP TABLE exact;
DROP TABLE sent;

-- Only a plain prompt delivers a message again. Listing an inbox twice, or quoting a header, does not.
CREATE TABLE by_header AS
SELECT agent_id, message_id, intake, turn_id, taken_at, via, whole
FROM identified WHERE via <> 'queue'
QUALIFY (plain AND via = 'prompt') OR row_number() OVER (PARTITION BY message_id, whole ORDER BY sighting) = 1;

-- A session that got only the start of a message may look up the rest, as in its fleet's history.
CREATE TABLE looked_up AS
WITH cut_only AS (
    SELECT d.agent_id, message_id, d.taken_at, i.session_id, squash(m.body) AS squashed
    FROM (FROM by_header WHERE NOT whole) d ANTI JOIN (FROM by_header WHERE whole) USING (message_id)
    JOIN stored USING (message_id) JOIN facts.messages m ON m.rowid = stored_row JOIN facts.intakes i ON i.rowid = intake
)
SELECT c.agent_id, message_id, i.intake, i.turn_id, i.taken_at, i.via
FROM cut_only c JOIN intakes i ON i.agent_id = c.agent_id AND i.via = 'tool' AND i.taken_at >= c.taken_at
JOIN facts.intakes f ON f.rowid = i.intake AND f.session_id = c.session_id
WHERE contains(squash(unwrap_once(unwrap_once(f.text))), squashed)
QUALIFY row_number() OVER (PARTITION BY message_id ORDER BY i.taken_at) = 1;

-- So may one that was shown nothing of it. Its time must stand with it, or the text may be a quotation.
INSERT INTO looked_up
WITH unshown AS (
    SELECT agent_id, message_id, s.sent_at, coalesce(s.handed_at, s.sent_at) AS read_at, squash(m.body) AS squashed
    FROM (FROM stored ANTI JOIN by_header USING (message_id) WHERE printed AND NOT untraced) s
    JOIN facts.messages m ON m.rowid = stored_row
),
dated AS (
    SELECT i.*, f.session_id, unnest(list_distinct(regexp_extract_all(f.text, '\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d'))) AS stamp
    FROM (FROM intakes SEMI JOIN unshown USING (agent_id) ANTI JOIN (FROM identified WHERE in_store) USING (intake)) i
    JOIN facts.intakes f ON f.rowid = i.intake WHERE i.via <> 'queue'
)
SELECT m.agent_id, message_id, i.intake, i.turn_id, i.taken_at, i.via
FROM unshown m JOIN dated i ON i.agent_id = m.agent_id AND i.stamp = strftime(m.sent_at, '%Y-%m-%dT%H:%M:%S')
JOIN facts.intakes f ON f.rowid = i.intake
SEMI JOIN owned_sessions s ON s.session_id = i.session_id AND s.started_at <= read_at + INTERVAL 1 SECOND
WHERE i.taken_at >= m.sent_at AND contains(squash(unwrap_once(unwrap_once(f.text))), squashed)
QUALIFY row_number() OVER (PARTITION BY message_id ORDER BY i.taken_at) = 1;

CREATE TABLE intake_lines AS
SELECT agent_id, intake, i.turn_id, i.taken_at, i.via, as_lines(text) AS lines
FROM intakes i JOIN facts.intakes f ON f.rowid = intake
WHERE i.via = 'prompt' AND CASE WHEN may_be_marked THEN NOT is_letter(from_marker(text)) ELSE true END;

-- A message can also arrive with no header that a parser knows: folded into a session's first prompt, or after the
-- fleet changed its wording. To miss that would be to send it twice.
CREATE TABLE by_body AS
WITH unseen AS (
    SELECT agent_id, message_id, s.sent_at, as_lines(body) AS lines
    FROM (FROM stored ANTI JOIN (FROM by_header WHERE whole) USING (message_id) ANTI JOIN looked_up USING (message_id)
          SEMI JOIN intakes USING (agent_id)) s
    JOIN facts.messages m ON m.rowid = stored_row
    WHERE s.purpose IS DISTINCT FROM 'automatic' AND size > 0
      AND s.sent_at + INTERVAL 1 DAY >= (SELECT min(started_at) FROM main.sessions)
),
headerless AS (FROM intake_lines ANTI JOIN (FROM identified WHERE in_store AND plain) USING (intake)),
-- Each text is looked for once, however often it was sent.
found AS (
    SELECT agent_id, key_of(m.lines) AS text_key, i.intake, i.turn_id, i.taken_at, i.via
    FROM (SELECT agent_id, lines, min(sent_at) AS sent_at FROM unseen GROUP BY ALL) m JOIN headerless i USING (agent_id)
    WHERE i.taken_at >= m.sent_at - INTERVAL 2 SECONDS AND holds_lines(i.lines, m.lines)
)
SELECT m.agent_id, message_id, i.intake, i.turn_id, i.taken_at, i.via
FROM unseen m ASOF JOIN found i
    ON i.agent_id = m.agent_id AND i.text_key = key_of(m.lines) AND i.taken_at >= m.sent_at - INTERVAL 2 SECONDS;

CREATE TABLE by_receipt AS
SELECT m.agent_id, m.message_id, d.turn_id, d.delivered_at AS taken_at, 'prompt' AS via, d.rowid AS receipt
FROM facts.deliveries d JOIN stored m ON m.agent_id = d.source || '/' || d.agent AND m.ref = d.ref
WHERE by_now(d.delivered_at);

CREATE TABLE numbered AS
SELECT agent_id, a.agent, message_id, d.turn_id, d.taken_at AS delivered_at, d.via,
       row_number() OVER (PARTITION BY message_id, d.whole IS NOT FALSE ORDER BY d.taken_at, intake_id) AS number,
       d.whole IS NOT FALSE AS whole, intake, receipt
FROM (FROM by_header UNION ALL BY NAME FROM looked_up UNION ALL BY NAME FROM by_body
      UNION ALL BY NAME FROM by_receipt) d
JOIN roster a USING (agent_id) LEFT JOIN (SELECT intake, intake_id FROM intakes) USING (intake);

CREATE TABLE main.deliveries AS
SELECT d.* EXCLUDE (intake, receipt), evidence FROM numbered d JOIN facts.intakes i ON i.rowid = intake
UNION ALL
SELECT d.* EXCLUDE (intake, receipt), evidence FROM numbered d JOIN facts.deliveries r ON r.rowid = receipt;
DROP TABLE numbered;

-- markers.sql and primed.sql fill these in.
CREATE TABLE main.markers (
    agent_id VARCHAR, marker VARCHAR, turn_id VARCHAR, delivered_at TIMESTAMP, outcome VARCHAR, ended_at TIMESTAMP,
    evidence citation
);
CREATE TABLE main.cut_markers (agent_id VARCHAR, marker VARCHAR, turn_id VARCHAR, delivered_at TIMESTAMP, evidence citation);
