-- A dead turn is a fact. That the work is still undone and still wanted is another, and sweeper cannot read what
-- people mean. So it asks whether anyone who could know of the work has acted since.

CREATE TABLE standings AS
SELECT * REPLACE (coalesce(cut_off, false) AND stage NOT IN ('withdrawn', 'retrying') AS cut_off,
                  coalesce(failed, false) AS failed, coalesce(taken, false) AS taken)
FROM (
    FROM suspicions
    UNION ALL BY NAME
    FROM (FROM finished UNION ALL BY NAME FROM in_turns UNION ALL BY NAME FROM undelivered
          UNION ALL BY NAME FROM cut_short UNION ALL BY NAME FROM missed_wakes)
    ANTI JOIN suspicions USING (work_id)
);

CREATE TABLE losses AS
SELECT s.*, p.* EXCLUDE (work_id), m.doubt AS fleet_doubt, m.doubt_evidence AS fleet_evidence,
       p.given_at > sweep_now() - t.followed_up AS may_be_followed_up, t.instant_reply
FROM standings s JOIN pieces p USING (work_id) JOIN thresholds t USING (agent_id)
LEFT JOIN (SELECT message_id, stored_row FROM addressed) ON message_id = work_id
LEFT JOIN facts.messages m ON m.rowid = stored_row
WHERE cut_off AND failed_at IS NOT NULL AND replaced_at IS NULL;

-- What waited for lost work to end: in the session that died with it, or in a fleet's queue that stopped at it.
CREATE TABLE queued_behind AS
SELECT m.message_id AS work_id, arg_min(l.work_id, l.given_at) AS behind
FROM losses l JOIN main.agents a USING (agent_id)
JOIN (FROM main.messages WHERE deliveries = 0 AND fate = 'unseen' AND waits_for IS NULL) m USING (agent_id)
WHERE m.sent_at >= l.given_at AND m.message_id <> l.work_id AND l.held IS NULL
  AND CASE WHEN m.held = 'queued'
               THEN m.sent_at <= l.since OR coalesce(a.last_completed_started_at < l.since, true)
           ELSE l.taken AND NOT m.untraced AND (m.queued_turn_id = l.last_turn_id
                OR (m.handover IN ('handed', 'dropped', 'finished') AND m.sent_at <= l.since)) END
GROUP BY ALL;

-- The turns that had the work in their context since: the same session, resumed, compacted or forked.
CREATE TABLE sequels AS
WITH RECURSIVE contexts AS (
    SELECT work_id, session_id FROM losses WHERE session_id IS NOT NULL
    UNION
    -- Either way round, since some releases do not say which of two sessions is the fork.
    SELECT work_id, unnest([s.session_id, s.continues])
    FROM contexts c JOIN facts.sessions s ON s.continues IS NOT NULL AND c.session_id IN (s.session_id, s.continues)
)
SELECT work_id, t.agent_id, t.turn_id, t.started_at, t.evidence, coalesce(t.tools, [t.last_tool]) AS tools
FROM contexts c JOIN losses l USING (work_id)
JOIN main.turns t ON t.session_id = c.session_id AND t.started_at >= l.known_from;

CREATE TABLE continued AS
SELECT work_id, 'continued' AS doubt, 'the agent has since worked on in the same context' AS doubt_note,
       arg_min(evidence, started_at) AS doubt_evidence
FROM (SELECT *, unnest(tools) AS tool FROM sequels)
WHERE tool IS NOT NULL AND NOT EXISTS (FROM facts.reading_tools WHERE regexp_matches(tool, pattern))
GROUP BY ALL;

CREATE VIEW giving AS
SELECT message_id AS work_id, source, ref, body AS text, evidence FROM main.messages
UNION ALL SELECT wake_id, source, schedule_id, prompt, evidence FROM main.wakes
UNION ALL SELECT work_id, NULL, NULL, f.text, f.evidence FROM typed_prompts JOIN facts.intakes f ON f.rowid = intake
UNION ALL SELECT work_id, NULL, job_id, text, evidence FROM jobs;

-- A later message may call the work off, or only ask for news. It casts no doubt if it was written before the failure
-- and has not reached the agent either, since it then follows the work as it would have.
CREATE TABLE sender_spoke AS
WITH words AS (
    SELECT l.work_id, p.work_id AS word_id, p.given_at
    FROM losses l JOIN pieces p USING (agent_id) JOIN standings w ON w.work_id = p.work_id
    WHERE (p.sender = l.sender OR p.sender_id = l.sender_id)
      AND l.fleet_doubt IS NULL AND p.given_at > l.given_at AND 'wake' NOT IN (l.kind, p.kind) AND l.kind <> 'result'
      AND p.fate <> 'withdrawn'
      -- What the fleet still holds arrives whatever sweeper does.
      AND CASE WHEN l.unread OR l.stage = 'orphaned' OR l.may_be_followed_up THEN false
               WHEN p.given_at <= l.failed_at OR p.last_turn_id = l.last_turn_id
                    OR p.work_id IN (SELECT message_id FROM main.messages WHERE queued_turn_id = l.last_turn_id)
                   THEN NOT (p.held IS NOT NULL OR (w.cut_off AND w.failed AND NOT coalesce(p.unread, false))
                             OR (w.stage = 'handed' AND NOT l.taken))
               ELSE true END
    UNION ALL
    -- A fleet may pass on the last words of the sender's turn, unasked.
    SELECT l.work_id, m.message_id, m.sent_at
    FROM losses l JOIN main.messages m USING (agent_id, sender) JOIN main.deliveries d USING (message_id)
    WHERE l.fleet_doubt IS NULL AND l.taken AND NOT l.may_be_followed_up AND m.purpose = 'automatic' AND d.via = 'prompt'
      AND m.sent_at > l.failed_at AND d.turn_id <> l.last_turn_id
)
SELECT w.work_id, 'sender_spoke' AS doubt, 'its sender has written to the agent since' AS doubt_note,
       arg_min(evidence, given_at) AS doubt_evidence
FROM words w JOIN giving g ON g.work_id = word_id GROUP BY ALL
UNION ALL
SELECT work_id, 'sender_spoke', 'someone has stopped the agent since', arg_min(r.evidence, r.earliest)
FROM losses l JOIN main.restarts r USING (agent_id)
WHERE r.cause = 'stop' AND r.earliest >= least(l.since, l.failed_at) AND NOT coalesce(l.unread, false) GROUP BY ALL;

-- From when the agent had the work, a person can see it. Their word counts even if it died in the session's queue.
CREATE TABLE person_spoke AS
WITH words AS (
    SELECT agent_id, sender, given_at, evidence FROM pieces JOIN giving USING (work_id)
    WHERE kind = 'prompt' AND fate <> 'withdrawn' AND agent_id IN (SELECT agent_id FROM losses)
    UNION ALL
    SELECT agent_id, 'user', exited_at, struct_update(evidence, "time" := exited_at, excerpt := 'a person ended the session')
    FROM owned_sessions
    UNION ALL
    SELECT agent_id, 'user', i.taken_at, evidence
    FROM (FROM intakes WHERE via = 'queue') i ANTI JOIN headers USING (intake) JOIN facts.intakes f ON f.rowid = intake
    WHERE author = 'user' AND NOT may_be_marked AND NOT EXISTS (FROM facts.own_prompts WHERE regexp_matches(text, pattern))
      AND squash(text) NOT IN (SELECT squash(prompt) FROM facts.wakes WHERE prompt IS NOT NULL)
)
SELECT work_id, 'person_spoke' AS doubt, 'a person has prompted the agent since' AS doubt_note,
       arg_min(evidence, w.given_at) AS doubt_evidence
FROM losses l JOIN words w USING (agent_id)
WHERE l.taken AND (w.sender <> l.sender OR l.kind IN ('wake', 'result')) AND w.given_at > greatest(l.given_at, l.known_from)
GROUP BY ALL;

-- A word from a turn that began before the failure is no result: an acknowledgement, or the answer to something else.
-- Unless it was that turn's last act, and too late to be an acknowledgement. An API error comes after its retries.
CREATE TABLE replied AS
WITH bounded AS (
    SELECT l.*, least(n.started_at, greatest(l.since, coalesce(b.ended_at, b.last_at)) + INTERVAL 1 MINUTE) AS back_at,
           CASE WHEN b.turn_id = l.last_turn_id
                THEN greatest(b.last_at - CASE b.outcome WHEN 'failed' THEN INTERVAL 5 MINUTES ELSE INTERVAL 2 SECONDS END,
                              greatest(b.started_at, l.given_at) + l.instant_reply) END
               AS last_act_at
    FROM (SELECT *, least(since, failed_at) AS struck_at FROM losses) l
    ASOF LEFT JOIN main.turns b ON b.agent_id = l.agent_id AND b.started_at <= l.struck_at
    ASOF LEFT JOIN main.turns n ON n.agent_id = l.agent_id AND n.started_at > l.struck_at
    WHERE NOT coalesce(l.unread, false) AND l.stage <> 'orphaned' AND l.kind <> 'wake'
)
SELECT work_id, 'replied' AS doubt, 'the agent has written to ' || l.sender || ' since, which may have been the result'
           AS doubt_note,
       arg_min(r.evidence, r.sent_at) AS doubt_evidence
FROM bounded l JOIN replies r USING (agent_id)
WHERE (r.sender = l.sender OR r.sender_id = l.sender_id)
  AND ((r.sent_at >= back_at AND (l.taken OR r.purpose <> 'automatic'))
       OR (r.sent_at >= last_act_at AND r.purpose <> 'automatic'))
GROUP BY ALL;

-- A text that its sender gave to others at about the same time is one that it gives to many.
CREATE TABLE reassigned AS
WITH given_too AS (
    SELECT l.work_id, o.sent_at, o.evidence,
           o.sent_at > greatest(l.given_at + INTERVAL 10 SECONDS, least(l.since, l.failed_at)) AS afterwards
    FROM losses l JOIN main.messages m ON m.message_id = l.work_id
    JOIN main.messages o ON o.sender = l.sender AND o.sender_id IS NOT DISTINCT FROM l.sender_id
        AND o.sent_at > l.given_at - INTERVAL 1 HOUR
    WHERE o.agent_id <> l.agent_id AND o.purpose = 'work' AND NOT l.unread
      AND CASE WHEN length(m.body) < 15 THEN o.body = m.body ELSE contains(squash(o.body), squash(m.body)) END
)
SELECT work_id, 'reassigned' AS doubt, 'its sender has since given the same work to another agent' AS doubt_note,
       arg_min(evidence, sent_at) AS doubt_evidence
FROM given_too GROUP BY ALL HAVING bool_and(afterwards);

CREATE TABLE doubts AS
WITH own AS (
    SELECT d.* FROM (FROM continued UNION ALL FROM sender_spoke UNION ALL FROM person_spoke UNION ALL FROM replied
                     UNION ALL FROM reassigned) d
    JOIN losses l USING (work_id)
    -- Each cites its earliest sign. One that is dated ahead came before any work that was given after the clock came back.
    WHERE NOT coalesce(is_ahead(doubt_evidence.time) AND l.given_at >= came_back_at() AND NOT is_ahead(l.given_at), false)
    UNION ALL
    SELECT work_id, fleet_doubt,
           CASE fleet_doubt WHEN 'reassigned' THEN 'its sender was told of the failure, and has briefed another agent'
                        WHEN 'sender_spoke' THEN 'its sender has written to the agent since, or stopped it'
                        ELSE 'a person has prompted the agent since' END,
           fleet_evidence
    FROM losses WHERE fleet_doubt <> 'none' AND NOT (fleet_doubt = 'sender_spoke' AND may_be_followed_up)
    UNION ALL
    SELECT work_id, 'unreadable', 'the transcript cannot be read with certainty there', NULL FROM losses WHERE unreadable
),
-- A follow-up makes sense only after the work that it follows.
inherited AS (
    SELECT l.work_id, own.* EXCLUDE (work_id)
    FROM losses l LEFT JOIN queued_behind q USING (work_id)
    JOIN losses ahead ON ahead.agent_id = l.agent_id AND ahead.sender = l.sender JOIN own ON own.work_id = ahead.work_id
    WHERE l.held IS NULL
      AND (ahead.work_id = q.behind OR (ahead.given_at < l.given_at AND CASE
          WHEN l.taken THEN ahead.last_turn_id = l.last_turn_id ELSE ahead.given_at > l.given_at - INTERVAL 1 HOUR END))
)
FROM (FROM own UNION ALL FROM inherited)
QUALIFY row_number() OVER (PARTITION BY work_id ORDER BY
    list_position(['continued', 'sender_spoke', 'person_spoke', 'replied', 'reassigned', 'unreadable'], doubt),
    doubt_evidence.time, doubt_note) = 1;
