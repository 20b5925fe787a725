-- What the next window needs of the time before next.start(): how each session and each agent stood then.

CREATE TABLE next.sessions AS FROM facts.sessions WHERE started_at < next.start();

-- Each session's last turn, and each agent's last two of each outcome.
CREATE TABLE next.turns AS
FROM facts.turns WHERE rowid IN (
    SELECT t.rowid FROM facts.turns t LEFT JOIN main.sessions s USING (source, session_id) WHERE t.started_at < next.start()
    QUALIFY row_number() OVER (PARTITION BY source, session_id ORDER BY t.started_at DESC, position DESC) = 1
         OR (row_number() OVER (PARTITION BY agent_id, outcome ORDER BY t.started_at DESC) <= 2 AND outcome <> 'open'));

CREATE TABLE next.restarts AS
FROM facts.restarts WHERE rowid IN (
    SELECT arg_max(rowid, (latest, position)) FROM facts.restarts WHERE latest < next.start() GROUP BY source, agent, cause);

-- By its last fire a schedule's prompt is told from one that a person typed.
CREATE TABLE next.wakes AS
FROM facts.wakes WHERE rowid IN (
    SELECT arg_max(rowid, fired_at) FROM facts.wakes WHERE fired_at < next.start()
    GROUP BY source, agent, session_id, coalesce(schedule_id, schedule));

CREATE TABLE next.intakes AS
FROM facts.intakes SEMI JOIN next.deafness ON taken_at = deaf_since AND evidence = deaf_evidence WHERE taken_at < next.start();

CREATE TABLE next.agents AS SELECT agent_id, fleet, agent, last_active_at FROM main.agents;
CREATE TABLE next.disabled AS SELECT agent_id FROM main.agents WHERE disabled_since IS NOT NULL;

-- The last message that an agent sent before each next session, which may show that a transcript is missing.
CREATE TABLE next.signs AS
SELECT m.agent_id, max(seen_at) AS seen_at
FROM (FROM carried.signs UNION ALL SELECT sender_id, sent_at FROM main.messages WHERE sent_at >= coalesce(window_start(), '-infinity')) m
ASOF JOIN main.sessions s ON s.agent_id = m.agent_id AND s.started_at <= m.seen_at
WHERE seen_at < next.start() GROUP BY m.agent_id, s.started_at;

-- What is lost for longer than `lookback` is archived, though it is not settled.
CREATE TABLE next.losses AS
SELECT DISTINCT loss_key_of(kind, agent_id, sender, text) FROM main.work
WHERE (state = 'lost' OR stage = 'repeated') AND stage <> 'replaced' AND given_at < next.cut();

-- The words that have not been said since such work was lost, or left unanswered. A rule may list it with newer work.
CREATE TABLE next.silences AS
WITH unsaid AS (
    FROM carried.silences
    UNION ALL
    SELECT agent_id, sender, unnest(word_keys_of(agent_id, sender, agent_id, sender_id, ref, text)),
           since + INTERVAL 1 HOUR  -- a word that follows at once may belong with the work
    FROM main.work
    WHERE (state = 'lost' OR stage = 'unreplied') AND kind IN ('message', 'prompt')
      AND given_at >= coalesce(window_cut(), '-infinity') AND given_at < next.cut()
),
said AS (
    SELECT unnest(word_keys_of(agent_id, sender, sender_id, agent_id, parent_ref, body)) AS word_key, sent_at
    FROM main.messages
    WHERE sent_at >= coalesce(window_cut(), '-infinity') AND purpose NOT IN ('automatic', 'sweeper')
      AND (sender IN (SELECT sender FROM unsaid) OR sender_id IN (SELECT agent_id FROM unsaid))
)
SELECT u.* FROM unsaid u LEFT JOIN (SELECT word_key, max(sent_at) AS said_at FROM said GROUP BY ALL) USING (word_key)
WHERE word_key IS NOT NULL AND NOT coalesce(said_at > since, false);

-- The artifact of a miss that is still awaited is looked for in later windows too.
CREATE TABLE next.misses AS
SELECT work_id, ref AS name, given_at, awaited FROM main.work
WHERE kind = 'expectation' AND state = 'lost' AND stage <> 'replaced' AND given_at < next.cut();

-- A store that starts afresh uses its ids again.
CREATE TABLE next.message_ids AS
FROM carried.message_ids
UNION ALL
SELECT md5_number_lower(message_id) FROM main.messages
WHERE source IS NOT NULL AND sent_at >= coalesce(window_cut(), '-infinity')
GROUP BY message_id HAVING max(sent_at) < next.cut();

CREATE TABLE next.sources AS SELECT source, last_event_at FROM main.sources;
CREATE TABLE next.dates AS SELECT id, digest FROM recent.dates WHERE begun_at < next.cut();
CREATE TABLE next.generations AS
SELECT source, stream, file_id, generation FROM facts.files SEMI JOIN facts.restarts USING (source) WHERE lines > 0;
CREATE TABLE next.sweep AS SELECT sweep_now() AS judged_at;
