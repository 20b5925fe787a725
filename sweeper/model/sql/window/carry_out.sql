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
WHERE state = 'lost' AND stage <> 'replaced' AND given_at < next.cut();

CREATE TABLE next.sources AS
SELECT source, last_event_at, (SELECT count(*) FROM recent.dates d WHERE d.source = s.source AND begun_at < next.cut())
FROM main.sources s;
