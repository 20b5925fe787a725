-- Where sweeper's re-sends and notices arrived. Only the whole text of one, brought by a send, confirms it.
-- only if: SELECT 1 FROM intakes WHERE may_be_marked UNION ALL SELECT 1 FROM own_messages

-- The items of the letters that a fleet stored.
CREATE TABLE enclosed AS
SELECT agent_id, message_id, sent_at, unnest(s.markers) AS marker, squash(unnest(items)) AS squashed
FROM stored s JOIN own_messages USING (stored_row);

CREATE TABLE marked_intakes AS
SELECT i.*, f.session_id, f.author, t.text
FROM (FROM intakes WHERE may_be_marked AND via <> 'queue') i
JOIN texts t USING (intake) JOIN facts.intakes f ON f.rowid = intake;

-- The messages that those hold, and whose each is.
CREATE TABLE marked_messages AS
SELECT intake, message_id, i.whole, b.body, d.intake IS NOT NULL AS delivers,
       coalesce(is_own, i.sender IN (FROM facts.own_names)) AS is_own
FROM (FROM identified SEMI JOIN marked_intakes USING (intake)) i JOIN sighted_bodies b USING (sighting, intake)
LEFT JOIN stored USING (message_id)
LEFT JOIN (SELECT DISTINCT intake, message_id FROM by_header) d USING (intake, message_id);

-- What a send brought to a turn, whole or not: a message of sweeper's, or a prompt that is a letter and nothing else.
CREATE TABLE brought AS
SELECT intake, marker, whole FROM marked_messages JOIN enclosed USING (message_id) WHERE delivers
UNION
SELECT intake, unnest(markers_of(items_in(body))), NULL FROM marked_messages ANTI JOIN enclosed USING (message_id)
WHERE delivers AND is_own AND starts_with(body, '[sweeper-')
UNION
SELECT intake, unnest(markers_of(items_in(ltrim(text, e' \n')))), NULL FROM marked_intakes
WHERE via = 'prompt' AND coalesce(author NOT IN ('session', 'cli'), true) AND is_letter(ltrim(text, e' \n'));

-- Where an item may also arrive, though only once: after that it is a quotation.
CREATE TABLE met_elsewhere AS
WITH mentions AS (SELECT *, unnest(list_distinct(markers_in(text))) AS marker FROM marked_intakes),
quotations AS (SELECT intake, unnest(markers_in(body)) AS marker FROM marked_messages WHERE NOT is_own),
unquoted AS (FROM mentions ANTI JOIN quotations USING (intake, marker)),
known AS (
    SELECT agent_id, marker, sent_at, false AS any_way FROM enclosed
    UNION ALL SELECT agent_id, marker, created_at, route = 'command' FROM facts.sends WHERE route <> 'hook'
)
-- The session followed the pointer.
SELECT m.intake, marker FROM unquoted m JOIN brought b USING (marker) JOIN marked_intakes p ON p.intake = b.intake
WHERE m.via = 'tool' AND m.agent_id = p.agent_id AND m.session_id = p.session_id AND m.taken_at >= p.taken_at
UNION
-- It is known to have been sent, and came in a wrapping that no parser knows.
SELECT intake, marker FROM unquoted JOIN known USING (agent_id, marker)
WHERE taken_at >= sent_at - INTERVAL 2 SECONDS AND (via = 'prompt' OR any_way);

CREATE TABLE item_copies AS
WITH places AS (
    SELECT intake, marker, bool_or(by_send) AS by_send, bool_or(whole) AS in_whole_message
    FROM (SELECT *, true AS by_send FROM brought UNION ALL SELECT *, NULL, false FROM met_elsewhere) GROUP BY ALL
),
onward AS (
    SELECT *, substr(text, nullif(instr(text, '[' || marker || ']'), 0)) AS rest
    FROM places JOIN marked_intakes USING (intake)
)
SELECT * EXCLUDE (text, rest), squash(rest) AS rest, squash(items_in(rest)[1]) AS item, is_notice(rest) AS of_notices
FROM onward;

-- A copy is held against the letter as the fleet stored it, or else against the message that it repeats. A wake's prompt
-- may have been edited since, so there, as where nothing else has the text, a copy is whole unless it shows a cut.
CREATE TABLE judged_copies AS
WITH as_stored AS (
    SELECT intake, marker, bool_or(in_whole_message OR contains(rest, squashed)) IS TRUE AS whole
    FROM item_copies JOIN enclosed USING (agent_id, marker) GROUP BY ALL
),
as_first_sent AS (
    SELECT intake, marker, bool_or(contains(rest, '---' || squash(m.body))) AS whole
    FROM item_copies c JOIN stored s ON s.agent_id = c.agent_id AND marker_ref(s.message_id) = ref_in(marker)
    JOIN facts.messages m ON m.rowid = stored_row GROUP BY ALL
),
bodies AS (
    SELECT *, regexp_extract(item, '---The(?:originalmessage|wake''sprompt)---(.*?)(?:\(Endofmessage\.\))?$', 1) AS body
    FROM item_copies
),
prompts AS (SELECT DISTINCT source || '/' || agent AS agent_id, prompt FROM facts.wakes),
start_of_prompt AS (
    SELECT intake, marker FROM bodies JOIN prompts USING (agent_id) WHERE starts_with(squash(prompt), body)
    GROUP BY ALL HAVING NOT bool_or(squash(prompt) = body)
)
SELECT agent_id, marker, turn_id, taken_at, intake, by_send,
       coalesce(s.whole, o.whole, NOT says_cut(item) AND (of_notices OR (body <> '' AND p.intake IS NULL)), false) AS whole
FROM bodies LEFT JOIN as_stored s USING (intake, marker) LEFT JOIN as_first_sent o USING (intake, marker)
LEFT JOIN start_of_prompt p USING (intake, marker);

INSERT INTO main.markers
WITH shown AS (
    FROM judged_copies WHERE whole
    QUALIFY by_send OR row_number() OVER (PARTITION BY agent_id, marker ORDER BY taken_at, intake) = 1
),
seen AS (
    SELECT agent_id, marker, s.turn_id, s.taken_at, evidence FROM shown s JOIN facts.intakes f ON f.rowid = intake
    UNION ALL
    SELECT agent_id, marker, d.turn_id, taken_at, evidence
    FROM by_receipt d JOIN enclosed USING (agent_id, message_id) JOIN facts.deliveries r ON r.rowid = receipt
)
SELECT agent_id, marker, turn_id, taken_at AS delivered_at, t.outcome, t.ended_at, s.evidence
FROM seen s LEFT JOIN main.turns t USING (agent_id, turn_id)
QUALIFY row_number() OVER (PARTITION BY agent_id, marker, turn_id ORDER BY taken_at) = 1
UNION ALL
SELECT agent_id, marker, NULL, m.handed_at, CASE m.handover WHEN 'finished' THEN 'completed' ELSE 'open' END,
       CASE m.handover WHEN 'finished' THEN m.handed_at END, coalesce(f.handover_evidence, f.evidence)
FROM enclosed JOIN stored m USING (agent_id, message_id) JOIN roster USING (agent_id)
ANTI JOIN seen USING (agent_id, marker) ANTI JOIN judged_copies USING (agent_id, marker)
JOIN facts.messages f ON f.rowid = stored_row
WHERE gives_receipts AND m.handover IN ('handed', 'finished') AND m.handed_at IS NOT NULL;

INSERT INTO main.cut_markers
SELECT agent_id, marker, c.turn_id, c.taken_at AS delivered_at, evidence
FROM judged_copies c JOIN facts.intakes f ON f.rowid = intake
WHERE by_send AND NOT whole
  AND NOT EXISTS (FROM main.markers k
                  WHERE k.agent_id = c.agent_id AND k.marker = c.marker AND k.delivered_at >= c.taken_at);
