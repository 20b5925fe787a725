-- What the agents did around each incident in `asked`. Nothing here moves with the clock alone, so that an
-- unchanged fleet gives the same text, and its pages are not written again.

CREATE MACRO zulu(t) AS strftime(t, '%Y-%m-%dT%H:%M:%S.%fZ');
CREATE MACRO most_marks() AS 120;  -- of one kind, in one lane

CREATE TABLE items AS SELECT incident, unnest(item_ids) AS id FROM asked;

-- An incident's prompts and results that are in no store are drawn as messages are.
CREATE TABLE drawn_work AS
SELECT agent_id, work_id AS message_id, sender_id, sender, given_at AS sent_at, text AS body,
       coalesce(last_turn_id, first_turn_id) AS last_turn_id, (last_turn_id IS NOT NULL)::BIGINT AS deliveries,
       'work' AS purpose, stage AS fate
FROM work WHERE kind <> 'wake' AND work_id IN (SELECT id FROM items) AND work_id NOT IN (SELECT message_id FROM messages);

CREATE VIEW drawn AS
SELECT agent_id, message_id, sender_id, sender, sent_at, body, last_turn_id, deliveries, purpose, fate FROM messages
UNION ALL FROM drawn_work;

CREATE TABLE own_messages AS
SELECT incident, m.agent_id, message_id, coalesce(sender_id, 'outside/' || sender) AS sender_id, sender, sent_at,
       CASE WHEN w.state IN ('done', 'withdrawn') THEN w.since END AS done_at, deliveries, left(body, 100) AS text,
       w.kind
FROM items JOIN drawn m ON m.message_id = id
LEFT JOIN (SELECT work_id, kind, state, since FROM work) w ON work_id = id;

CREATE TABLE own_turns AS
SELECT incident, agent_id, turn_id, bool_or(replay) AS replay FROM (
    SELECT incident, agent_id, turn_id, number > 1 AND delivered_at <= last_at AS replay
    FROM own_messages JOIN deliveries USING (agent_id, message_id) JOIN asked USING (incident)
    UNION ALL
    SELECT incident, agent_id, turn_id, false FROM items JOIN markers ON ref_in(marker) = marker_ref(id)
    UNION ALL
    SELECT incident, agent_id, last_turn_id, false FROM own_messages JOIN drawn USING (agent_id, message_id)
    UNION ALL
    SELECT incident, agent_id, last_turn_id, false FROM items JOIN work ON work_id = id WHERE kind = 'wake'
) GROUP BY ALL;

CREATE TABLE own_series AS SELECT DISTINCT incident, series FROM items JOIN wakes ON wake_id = id;

-- Those who asked come first, so that work flows down the page.
CREATE TABLE lanes AS
WITH subjects AS (SELECT incident, unnest(agent_ids) AS agent_id FROM asked)
SELECT incident, agent_id, agent AS name, true AS subject FROM subjects JOIN agents USING (agent_id)
QUALIFY row_number() OVER (PARTITION BY incident ORDER BY agent, agent_id) <= 6
UNION ALL
SELECT incident, sender_id, min(sender), false FROM own_messages w
WHERE sender_id IS NOT NULL
  AND NOT EXISTS (FROM subjects s WHERE s.incident = w.incident AND s.agent_id = w.sender_id)
GROUP BY incident, sender_id
QUALIFY row_number() OVER (PARTITION BY incident ORDER BY min(sent_at), sender_id) <= 4;

-- A stream is one kind of event in one lane, in the order in which they ended.
CREATE TABLE events AS
SELECT *, concat_ws(' ', kind, lane, origin) AS stream,
       row_number() OVER (PARTITION BY stream ORDER BY over_at, id) AS place
FROM (
    SELECT 'turn' AS kind, agent_id AS lane, turn_id AS id, started_at AS start, last_at AS last,
           coalesce(ended_at, superseded_at) AS "end", outcome AS state, coalesce(error, last_tool) AS text,
           restart_cause AS cause,
           coalesce(ended_at, superseded_at, 'infinity') AS over_at
    FROM turns
    UNION ALL BY NAME
    SELECT 'restart' AS kind, agent_id AS lane, lpad(coalesce(position, 0)::VARCHAR, 20, '0') AS id, earliest AS start,
           latest AS "end", cause AS state, depth AS number, requeued, coalesce(latest, 'infinity') AS over_at
    FROM restarts WHERE coalesce(earliest, latest) IS NOT NULL
    UNION ALL BY NAME
    SELECT 'message' AS kind, agent_id AS lane, coalesce(sender_id, 'outside/' || sender) AS origin, message_id AS id,
           sent_at AS start, fate AS state, left(body, 100) AS text, sent_at AS over_at
    FROM drawn
    WHERE (purpose NOT IN ('sweeper', 'automatic') OR message_id IN (SELECT id FROM items)) AND sent_at IS NOT NULL
    UNION ALL BY NAME
    SELECT 'fire' AS kind, agent_id AS lane, series AS origin, wake_id AS id, fired_at AS start, state,
           schedule AS text, fired_at AS over_at
    FROM fires
)
WHERE lane IN (SELECT agent_id FROM lanes) AND over_at >= (SELECT min(start) FROM asked) - INTERVAL 1 MINUTE;

-- By position, since a join on a range of times would pair each incident with its agent's whole history.
CREATE TABLE nearby AS
WITH wanted AS (
    SELECT incident, unnest(['turn ', 'restart ']) || agent_id AS stream FROM lanes
    UNION ALL
    SELECT incident, concat_ws(' ', 'message', a.agent_id, b.agent_id) FROM lanes a JOIN lanes b USING (incident)
    WHERE a.subject OR b.subject
    UNION ALL
    SELECT incident, concat_ws(' ', 'fire', agent_id, series) FROM lanes JOIN own_series USING (incident)
),
places AS (
    SELECT incident, w.stream, w."end" AS until, e.place + most_marks() AS beyond,
           unnest(range(e.place, beyond + 1)) AS place
    FROM (FROM wanted JOIN asked USING (incident)) w
    ASOF JOIN (FROM events QUALIFY row_number() OVER (PARTITION BY stream, over_at ORDER BY place) = 1) e
           ON e.stream = w.stream AND e.over_at >= w.start - INTERVAL 2 SECONDS
)
SELECT incident, e.*, place = beyond AS overflow FROM places JOIN events e USING (stream, place)
WHERE coalesce(e.start, e."end") <= coalesce(until, 'infinity');

CREATE TABLE marks AS
WITH own AS (
    SELECT incident, e.* FROM items JOIN events e USING (id) WHERE kind IN ('message', 'fire')
    UNION ALL
    SELECT incident, e.* FROM own_turns t JOIN events e ON e.kind = 'turn' AND e.lane = t.agent_id AND e.id = t.turn_id
)
SELECT *, true AS own FROM own
UNION ALL BY NAME
SELECT * EXCLUDE (overflow), kind = 'fire' AS own FROM nearby ANTI JOIN own USING (incident, stream, place)
WHERE NOT overflow
UNION ALL BY NAME
SELECT incident, 'more' AS kind, lane, min(coalesce(start, "end")) AS start, false AS own FROM nearby WHERE overflow
GROUP BY ALL
UNION ALL BY NAME
SELECT incident, 'delivery' AS kind, agent_id AS lane, message_id AS id, delivered_at AS start, number, text,
       true AS own
FROM own_messages JOIN deliveries USING (agent_id, message_id)
UNION ALL BY NAME
SELECT incident, 'wait' AS kind, agent_id AS lane, id, since AS start, ended_at AS "end", w.kind AS state,
       left(text, 100) AS text, true AS own
FROM items JOIN waits w ON wait_id = id;

CREATE TABLE own_claims AS
SELECT DISTINCT incident, claim_id FROM (
    SELECT incident, claim_id FROM items JOIN claims ON claim_id = id
    UNION ALL SELECT incident, claim_id FROM own_messages JOIN claims USING (message_id)
    UNION ALL SELECT incident, claim_id FROM lanes JOIN claims USING (agent_id)
              WHERE subject AND kind = 'lock' AND owner_gone IS NOT NULL
);

CREATE TABLE answer AS
WITH l AS (
    SELECT incident, list({id: agent_id, name: name, subject: subject} ORDER BY subject, name, agent_id) AS lanes
    FROM lanes GROUP BY ALL
),
m AS (
    SELECT incident,
           list({kind: kind, lane: lane, origin: origin, id: id, start: zulu(start), last: zulu(last),
                 "end": zulu("end"), state: state, text: text, number: number, requeued: requeued, own: own,
                 cause: cause}
                ORDER BY coalesce(start, "end"), kind, lane, id, number) AS marks
    FROM (FROM marks QUALIFY row_number() OVER (PARTITION BY incident, kind, lane, origin, own
                                                ORDER BY start, id, number) <= 2 * most_marks())
    GROUP BY ALL
),
w AS (
    SELECT incident,
           list({id: message_id, done_at: zulu(done_at), deliveries: deliveries, kind: kind,
                 stored: message_id NOT IN (SELECT message_id FROM drawn_work)} ORDER BY message_id)
               AS work
    FROM own_messages GROUP BY ALL
),
t AS (
    SELECT incident, (sum(tokens) FILTER (replay))::BIGINT AS replayed,
           (sum(tokens) FILTER (NOT replay AND outcome IN ('died', 'failed')))::BIGINT AS died
    FROM own_turns JOIN turns USING (agent_id, turn_id) GROUP BY ALL
),
c AS (
    SELECT incident,
           list({id: claim_id, kind: kind, ref: ref, agent: c.agent, requester: requester, claimed_at: zulu(claimed_at),
                 touched_at: zulu(touched_at), gone_at: zulu(coalesce(owner_gone_at, disabled_since)),
                 gone: coalesce(owner_gone, CASE WHEN disabled_since IS NOT NULL THEN 'its holder is disabled' END),
                 active_at: zulu(last_active_at), frees_at: zulu(frees_at), released_at: zulu(released_at)}
                ORDER BY claimed_at, claim_id) AS claims
    FROM own_claims JOIN claims c USING (claim_id) JOIN agents USING (agent_id) GROUP BY ALL
),
h AS (
    SELECT incident, list({series: series, agent: agent, schedule: schedule, hour: zulu(hour), state: state, fires: n}
                          ORDER BY series, hour, state) AS hours
    FROM (
        SELECT incident, series, agent, schedule, date_trunc('hour', fired_at) AS hour, state, count(*) AS n
        FROM own_series JOIN fires USING (series) JOIN asked USING (incident)
        WHERE fired_at BETWEEN coalesce("end", sweep_now())::DATE - 6 AND coalesce("end", 'infinity') GROUP BY ALL
    ) GROUP BY ALL
)
SELECT incident, to_json({
           lanes: coalesce(lanes, []), marks: coalesce(marks, []), work: coalesce(work, []),
           claims: coalesce(claims, []), hours: coalesce(hours, []),
           tokens_replayed: coalesce(replayed, 0), tokens_died: coalesce(died, 0)})::VARCHAR AS activity
FROM asked LEFT JOIN l USING (incident) LEFT JOIN m USING (incident) LEFT JOIN w USING (incident)
LEFT JOIN t USING (incident) LEFT JOIN c USING (incident) LEFT JOIN h USING (incident);
