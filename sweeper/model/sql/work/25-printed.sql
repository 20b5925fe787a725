-- What the transcripts show around a message that its fleet printed for a session, and marked read. That it is in no
-- transcript proves its loss only if one covers that moment, and the agent can have seen it in no other way.
-- only if: SELECT 1 FROM facts.messages WHERE printed OR untraced UNION ALL SELECT 1 FROM facts.homes

CREATE TABLE unshown AS
SELECT message_id, m.agent_id, m.agent, m.sent_at, coalesce(m.handed_at, m.sent_at) AS read_at,
       regexp_replace(m.sender, '^.*/', '') AS bare_sender, left(squash(m.body), 120) AS opening,
       m.handed_at IS NOT NULL AS marked, m.handover = 'finished' AS answered, m.queue_evidence IS NOT NULL AS queued
FROM main.messages m JOIN addressed a USING (message_id)
WHERE a.printed AND NOT a.untraced AND m.fate = 'unseen';

-- One of the agent's own sessions wrote on both sides of the read, or is alive and has been idle since before it.
CREATE TABLE covered AS
SELECT message_id, bool_or(c.named) AS by_own_session
FROM unshown m JOIN main.sessions s USING (agent_id) JOIN claimed_sessions c USING (source, session_id)
LEFT JOIN facts.presence p ON p.agent_id = m.agent_id AND p.session_id = s.session_id AND p.state = 'idle'
WHERE s.started_at <= read_at
  AND (s.last_at > read_at + INTERVAL 5 SECONDS OR (p.started_at <= read_at AND p.since <= read_at AND NOT queued))
GROUP BY ALL;

-- Others were read with it, and they arrived in a text that was cut.
CREATE TABLE crowded_out AS
SELECT m.message_id, arg_min({session_id: t.session_id, started_at: t.started_at, evidence: i.evidence}, d.taken_at) AS burst
FROM (FROM unshown WHERE marked AND NOT queued) m
JOIN addressed o ON o.agent_id = m.agent_id
    AND o.handed_at BETWEEN read_at - INTERVAL 2 SECONDS AND read_at + INTERVAL 2 SECONDS
JOIN by_header d ON d.message_id = o.message_id JOIN facts.intakes i ON i.rowid = d.intake
JOIN main.turns t ON t.agent_id = d.agent_id AND t.turn_id = d.turn_id
WHERE says_cut(squash(i.text)) GROUP BY ALL;

-- A tool or a child may read the inbox and leave no text in the transcript.
CREATE TABLE maybe_fetched AS
SELECT message_id, t.session_id, t.started_at, t.outcome
FROM (FROM unshown WHERE NOT queued) m
ASOF JOIN main.turns t ON t.agent_id = m.agent_id AND t.started_at <= read_at + INTERVAL 1 SECOND
WHERE t.pending_jobs > 0
   OR (len(t.tools) > 0
       AND read_at <= CASE t.outcome WHEN 'died' THEN t.last_at ELSE coalesce(t.ended_at, t.superseded_at, 'infinity') END);

-- A header of its time that fits no stored message: it is in another agent's session, or a name has been changed since.
CREATE TABLE strayed AS
WITH strays AS (
    SELECT agent_id, intake, sender, stamp, body
    FROM sighted_bodies ANTI JOIN matched USING (sighting) WHERE stamp IN (SELECT sent_at FROM unshown)
),
fitting AS (
    SELECT message_id, s.intake, left(squash(s.body), 40) = left(opening, 40) AS same_start,
           -- One session may serve the same name in two teams.
           r.fleet IS NOT NULL AND regexp_replace(r.agent, '^.*/', '') = regexp_replace(m.agent, '^.*/', '') AS is_own
    FROM unshown m JOIN strays s ON s.stamp = m.sent_at JOIN roster r ON r.agent_id = s.agent_id
    WHERE CASE WHEN s.sender = m.bare_sender THEN same_start OR (is_own AND before_cut(squash(s.body)) <> '')
               ELSE same_start AND is_own END
)
SELECT message_id, bool_or(is_own) AS to_itself, min(i.session_id) AS taker, arg_min(i.evidence, i.session_id) AS evidence
FROM fitting JOIN facts.intakes i ON i.rowid = intake GROUP BY ALL;

CREATE TABLE glimpsed AS
WITH loose AS MATERIALIZED (
    SELECT agent_id, i.taken_at, squash(unwrap_once(unwrap_once(text))) AS squashed, evidence
    FROM (FROM intakes SEMI JOIN unshown USING (agent_id) ANTI JOIN (FROM identified WHERE in_store) USING (intake)) i
    JOIN facts.intakes f ON f.rowid = intake
)
SELECT message_id, arg_min(evidence, taken_at) AS evidence
FROM unshown JOIN loose USING (agent_id) WHERE taken_at >= sent_at AND contains(squashed, opening)
GROUP BY ALL;

INSERT INTO printings BY NAME
WITH judged AS (
    SELECT m.*, c.by_own_session, b.burst, s.to_itself, s.taker, f.session_id, f.started_at,
           f.message_id IS NOT NULL AND burst IS NULL AS fetchable, g.message_id IS NOT NULL AS glimpsed,
           -- What a dead turn fetched is lost with it.
           taker IS NOT NULL OR glimpsed OR (fetchable AND f.outcome <> 'died') AS maybe_seen,
           coalesce(s.evidence, g.evidence, burst.evidence) AS evidence
    FROM unshown m LEFT JOIN covered c USING (message_id) LEFT JOIN crowded_out b USING (message_id)
    LEFT JOIN maybe_fetched f USING (message_id) LEFT JOIN strayed s USING (message_id)
    LEFT JOIN glimpsed g USING (message_id)
)
SELECT message_id, read_at, coalesce(by_own_session, false) OR burst IS NOT NULL AS covered,
       -- With no mark of its own, a look at the inbox may yet show it.
       maybe_seen OR NOT marked AS unsure,
       CASE WHEN to_itself THEN 'what the agent was shown then bears another name or text'
            WHEN answered AND (maybe_seen OR (by_own_session IS NULL AND burst IS NULL AND NOT queued))
                THEN 'the agent may have read it in a way that no transcript shows' END AS excuse,
       -- The session knows that it has missed something, or may have the text.
       coalesce(burst.session_id, session_id) AS session_id, coalesce(burst.started_at, started_at) AS known_from,
       CASE WHEN taker IS NOT NULL THEN 'it was marked as read, and shown to another session, ' || taker
            WHEN glimpsed THEN 'it was marked as read, and the agent has seen its text only in passing'
            WHEN burst IS NOT NULL THEN 'it was marked as read with several others, and cut off the end of what was shown'
            WHEN fetchable THEN 'it was marked as read while the agent was at work, and its transcript does not show it'
            WHEN NOT marked THEN 'the fleet has passed over it, and it was never shown' END AS cause,
       evidence AS cause_evidence
FROM judged;

-- The agent was told that what brings its mail has ended. It has started no other, and has had no mail since.
INSERT INTO deafness BY NAME
WITH told AS (
    SELECT agent_id, arg_max({turn_id: i.turn_id, "time": i.taken_at, evidence: f.evidence}, i.taken_at) AS notice
    FROM intakes i JOIN facts.intakes f ON f.rowid = intake
    WHERE f.author = 'monitor' AND i.via = 'prompt'
      AND EXISTS (FROM facts.listener_endings WHERE regexp_matches(f.text, pattern))
    GROUP BY ALL
)
SELECT agent_id, notice.time AS deaf_since, notice.evidence AS deaf_evidence FROM told
WHERE NOT EXISTS (FROM main.turns t WHERE t.agent_id = told.agent_id AND t.started_at >= notice.time
                    AND contains(array_to_string(t.tools, ' '), 'Monitor'))
  AND NOT EXISTS (FROM main.deliveries d
                  WHERE d.agent_id = told.agent_id AND d.via = 'prompt' AND d.delivered_at > notice.time);
