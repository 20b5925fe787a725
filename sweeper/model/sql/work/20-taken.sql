-- Work that a turn took in. Each table here and in the next file gives some pieces a `stage`, and says why in `note`.
-- `loss` is how a piece was lost, and stays while it is being recovered. `failed` says that a record shows the loss.

CREATE TABLE finished AS
WITH resent AS (
    SELECT item_id AS work_id, arg_max(s, s.created_at) AS send
    FROM facts.sends s JOIN main.markers k USING (agent_id, marker)
    WHERE k.outcome = 'completed' AND s.status <> 'failed' GROUP BY ALL
)
SELECT work_id, coalesce(done_at, t.ended_at) AS since,
       CASE fate WHEN 'taken_up' THEN 'recovered' WHEN 'delivered' THEN 'received' ELSE fate END AS stage,
       CASE WHEN fate = 'done' THEN 'a turn took it in, and completed'
            WHEN fate = 'stopped' THEN 'the turn that had it was stopped on purpose'
            WHEN fate = 'delivered' THEN 'a receipt shows it arriving, and nothing shows how that turn ended'
            WHEN fate = 'repeated' THEN 'its sender has sent the same text again, and the newer copy stands for it'
            WHEN send.route = 'hook' THEN 'the start-up hook handed it over at ' || say_time(send.created_at)
                || ', and the turn that took it in completed'
            WHEN send IS NOT NULL THEN 'sweeper re-sent it by ' || send.route || ' at ' || say_time(send.created_at)
                || ', and the turn that took it in completed'
            WHEN t.outcome = 'completed' THEN 'it was lost at first, and a turn that had it again completed'
            ELSE 'it was lost at first, and an answer or a repeat shows that it was taken up' END AS note,
       CASE fate WHEN 'repeated' THEN 'the newer copy' END AS waits_on, fate = 'taken_up' AS failed,
       CASE WHEN NOT failed THEN NULL WHEN deaths > 0 THEN 'died' ELSE miss END AS loss,
       CASE WHEN failed THEN given_at END AS lost_at
FROM pieces p LEFT JOIN resent USING (work_id)
LEFT JOIN main.turns t ON t.agent_id = p.agent_id AND t.turn_id = p.last_turn_id
WHERE fate IN ('done', 'delivered') OR (fate IN ('taken_up', 'stopped', 'repeated') AND held IS NULL);

CREATE VIEW open_waits AS SELECT agent_id, arg_min(kind, since) AS kind FROM main.waits WHERE ended_at IS NULL GROUP BY ALL;

CREATE TABLE in_turns AS
WITH staged AS (
    SELECT p.*, t.outcome, t.error, t.restart_cause, t.started_at, t.last_at, t.session_id, t.next_started_at,
           least(t.ended_at, t.superseded_at) AS over_at, t.last_at <= sweep_now() - s.silence AS quiet,
           CASE WHEN t.outcome <> 'open' THEN 'died'
                WHEN t.seen_as = 'waiting' OR (t.superseded_at IS NULL AND a.blocked_since IS NOT NULL) THEN 'blocked'
                WHEN t.seen_as = 'working' AND t.last_at > sweep_now() - s.working_silence THEN 'running'
                WHEN t.superseded_at IS NOT NULL AND t.seen_as IS NULL THEN 'died'
                WHEN quiet THEN 'silent'
                ELSE 'running' END AS turn_stage,
           -- Nothing records the moment of a death. This is the earliest that it can have been.
           CASE t.outcome WHEN 'failed' THEN t.ended_at
                ELSE greatest(t.last_at, least(coalesce(t.restart_evidence.time, t.restart_evidence.earliest, t.last_at),
                                               t.ended_at)) END AS failed_at,
           t.in_doubt OR coalesce(a.unreadable_at >= t.started_at OR g.until > t.last_at, false) AS unreadable,
           coalesce(t.restart_evidence, t.seen_evidence, t.last_evidence) AS state_evidence
    FROM pieces p JOIN main.turns t ON t.agent_id = p.agent_id AND t.turn_id = p.last_turn_id
    JOIN main.agents a ON a.agent_id = p.agent_id JOIN thresholds s ON s.agent_id = p.agent_id
    LEFT JOIN (SELECT agent_id, max(until) AS until FROM main.transcript_gaps GROUP BY ALL) g ON g.agent_id = p.agent_id
    WHERE p.fate IN ('died', 'running') AND p.held IS NULL
)
SELECT work_id, session_id, p.started_at + INTERVAL 1 MICROSECOND AS known_from, p.failed_at, p.unreadable,
       p.state_evidence, true AS taken,
       turn_stage IN ('died', 'silent') AS cut_off,
       CASE WHEN p.withdrawn AND NOT p.delivered THEN 'withdrawn'  -- the turn has the same words, sent anew
            WHEN NOT cut_off THEN turn_stage
            WHEN p.withdrawn THEN 'withdrawn'
            WHEN p.retry_at IS NOT NULL THEN 'retrying'
            ELSE turn_stage END AS stage,
       CASE WHEN cut_off THEN turn_stage WHEN p.deaths > 0 THEN 'died'
            WHEN NOT (p.delivered OR p.withdrawn) THEN miss END AS loss,
       CASE WHEN cut_off THEN p.outcome <> 'open' AND NOT coalesce(m.in_doubt AND NOT m.untraced, false)
            ELSE loss IS NOT NULL END AS failed,
       CASE WHEN NOT cut_off THEN p.started_at WHEN p.outcome = 'open' AND quiet THEN p.last_at ELSE over_at END AS since,
       CASE WHEN loss = miss THEN given_at
            WHEN loss IS NOT NULL THEN least(first.ended_at, first.superseded_at, since) END AS lost_at,
       CASE WHEN stage = 'withdrawn' AND NOT p.delivered THEN 'it was cancelled before a turn took it'
            WHEN stage = 'withdrawn' THEN 'its turn did not finish, and it has since been called off'
            WHEN stage = 'retrying' THEN 'its turn died, and the fleet will try again'
            WHEN stage = 'blocked' THEN 'a turn took it in, and is waiting on a person''s ' || coalesce(w.kind, 'answer')
            WHEN stage = 'running' AND loss = 'died' THEN 'a turn died with the work, and it was delivered again'
            WHEN stage = 'running' AND loss = miss THEN 'it did not arrive, and a repeat of it has'
            WHEN stage = 'running' THEN 'a turn took it in, and is still running'
            WHEN stage = 'silent' THEN 'the turn that had it has gone silent'
            WHEN p.error = 'rate_limit' THEN 'the turn that had it hit a rate limit'
            WHEN p.outcome = 'failed' THEN 'the turn that had it ended in an API error' || coalesce(' (' || p.error || ')', '')
            WHEN p.restart_cause = 'watchdog' THEN 'the watchdog killed the turn that had it'
            WHEN p.restart_cause = 'daemon' THEN 'a restart of the daemon cut off the turn that had it'
            WHEN p.outcome = 'died' THEN 'the session died in the turn that had it'
            ELSE 'the turn that had it never ended, and a newer session began' END AS note,
       CASE stage WHEN 'retrying' THEN 'the fleet''s next try' WHEN 'blocked' THEN 'a person' END AS waits_on,
       CASE stage WHEN 'retrying' THEN p.retry_at END AS until
FROM staged p
JOIN (SELECT agent_id, turn_id, ended_at, superseded_at FROM main.turns) first
    ON first.agent_id = p.agent_id AND first.turn_id = p.first_turn_id
LEFT JOIN (SELECT message_id, in_doubt, untraced FROM main.messages) m ON m.message_id = work_id
LEFT JOIN open_waits w ON w.agent_id = p.agent_id;

-- The rest are suspicions, which overrule what the other tables say.

CREATE VIEW replies AS
SELECT sender_id AS agent_id, agent AS sender, agent_id AS sender_id, sent_at, purpose, evidence FROM main.messages;

-- With no transcript all that shows is a mishap soon after the hand-over, and no word to the sender but an instant one.
CREATE TABLE unwitnessed AS
SELECT m.message_id AS work_id, r.evidence AS state_evidence, coalesce(r.earliest, m.handed_at, m.sent_at) AS since,
       'died' AS stage, 'its reader died after it was handed over, and it has had no answer' AS note
FROM main.messages m JOIN main.agents a USING (agent_id) JOIN thresholds s USING (agent_id)
ASOF JOIN (FROM main.restarts WHERE mishap) r ON r.agent_id = m.agent_id AND r.position > m.position
WHERE (a.transcripts_since IS NULL OR m.untraced) AND m.fate = 'unseen' AND m.purpose = 'work' AND NOT m.unread
  AND m.message_id NOT IN (SELECT message_id FROM main.deliveries)
  AND m.handover IS DISTINCT FROM 'finished'
  AND m.handover IS DISTINCT FROM 'dropped' AND (m.handover IS DISTINCT FROM 'failed' OR EXISTS (
      FROM replies p WHERE p.agent_id = m.agent_id AND p.sender = m.sender
          AND p.sent_at BETWEEN m.sent_at AND r.earliest))
  -- With the fleet's list of agents unreadable, its transcripts pass for another agent's, and the work is judged there.
  AND (a.registered OR NOT EXISTS (
      FROM main.messages t WHERE t.source IS NULL AND t.sender = m.sender
        AND left(squash(t.body), 40) = left(squash(m.body), 40)
        AND t.sent_at BETWEEN m.sent_at - INTERVAL 2 SECONDS AND m.sent_at + INTERVAL 5 MINUTES))
  AND since <= coalesce(m.handed_at, m.sent_at) + s.context_window
  AND NOT EXISTS (
      FROM replies p WHERE p.agent_id = m.agent_id AND p.sender = m.sender AND p.sent_at > m.sent_at
        AND (p.sent_at > m.sent_at + s.instant_reply OR p.purpose IN ('automatic', 'reply')));

-- The turn completed, but may have only promised the work, and then a crash wiped the agent's memory of that.
CREATE TABLE forgotten AS
WITH wiped AS (
    SELECT m.agent_id, m.message_id, m.sender, m.sent_at, m.delivered_at, t.session_id, t.ended_at, t.pending_jobs,
           s.instant_reply, r.evidence AS state_evidence, greatest(r.earliest, t.ended_at) AS since
    FROM (FROM main.restarts WHERE mishap AND fresh) r JOIN thresholds s USING (agent_id)
    JOIN main.messages m USING (agent_id) JOIN main.deliveries d USING (agent_id, message_id)
    JOIN main.turns t USING (agent_id, turn_id)
    WHERE m.fate = 'done' AND m.purpose = 'work' AND m.parent_ref IS NULL AND r.position > m.position
      AND coalesce(r.latest, 'infinity') >= t.ended_at AND since <= m.delivered_at + s.context_window
    QUALIFY row_number() OVER (PARTITION BY message_id ORDER BY r.position) = 1
)
SELECT w.message_id AS work_id, w.state_evidence, w.since, 'forgotten' AS stage,
       CASE WHEN any_value(w.pending_jobs) > 0
                THEN 'background jobs were still at work on it when a crash wiped the context'
            ELSE 'it was only acknowledged before a crash wiped the context' END AS note
FROM wiped w LEFT JOIN replies p ON p.agent_id = w.agent_id AND p.sender = w.sender AND p.sent_at > w.sent_at
-- An instant answer to the agent's own message is no assignment.
WHERE NOT EXISTS (FROM replies p WHERE p.agent_id = w.agent_id AND p.sender = w.sender
                  AND p.sent_at BETWEEN w.sent_at - w.instant_reply AND w.sent_at)
GROUP BY w.message_id, w.state_evidence, w.since
HAVING count(*) FILTER (
           p.purpose = 'reply'
           OR p.sent_at > greatest(w.delivered_at, CASE WHEN w.pending_jobs > 0 THEN w.ended_at END) + w.instant_reply
       ) = 0
   AND (count(p.sent_at) > 0 AND count(*) FILTER (p.purpose <> 'automatic') <= 1
        OR bool_or(w.pending_jobs > 0 AND NOT EXISTS (
            FROM main.turns n
            WHERE n.agent_id = w.agent_id AND n.session_id = w.session_id AND n.started_at > w.ended_at)));

-- Done needs an answer. A turn in which the agent did and said nothing is none, unless it only ran a command. Nor is one
-- that stopped at a tool's result. But the answer may come in the next turn, if that has no other work.
CREATE TABLE unanswered AS
WITH followed AS (
    SELECT *, coalesce(steps = 0 OR unanswered, false) AS mute, lead(turn_id) OVER in_order AS next_id,
           lead(outcome = 'completed' AND NOT coalesce(steps = 0 OR unanswered, false)) OVER in_order AS next_spoke
    FROM main.turns WHERE agent_id IN (SELECT agent_id FROM main.turns WHERE steps = 0 OR unanswered)
    WINDOW in_order AS (PARTITION BY agent_id, session_id ORDER BY started_at)
)
SELECT work_id, arg_max(t.last_evidence, t.ended_at) AS state_evidence, max(t.ended_at) AS since, 'empty' AS stage,
       CASE WHEN bool_or(unanswered) THEN 'the turn that had it stopped after a tool''s result, with no answer'
            ELSE 'the turn that had it ended with no work and no reply' END AS note
FROM finishing_turns JOIN followed t USING (agent_id, turn_id)
WHERE t.outcome = 'completed' AND work_id NOT IN (SELECT message_id FROM main.messages WHERE starts_with(body, '/'))
GROUP BY work_id
HAVING bool_and(mute)
   AND NOT bool_or(coalesce(next_spoke, false)
                   AND NOT EXISTS (FROM main.deliveries n WHERE n.agent_id = t.agent_id AND n.turn_id = next_id));

-- A re-send or a repeat that has since completed answers a suspicion, though the message's own fate was already done.
CREATE TABLE suspicions AS
WITH suspected AS (
    SELECT *, stage AS loss, since AS lost_at, true AS cut_off
    FROM (FROM unwitnessed UNION ALL BY NAME FROM forgotten UNION ALL BY NAME FROM unanswered)
)
SELECT s.*, true AS taken
FROM (FROM suspected UNION ALL BY NAME FROM delegated) s LEFT JOIN main.messages m ON m.message_id = work_id
WHERE m.withdrawn IS NOT TRUE
  AND marker_ref(work_id) NOT IN (SELECT ref_in(marker) FROM main.markers WHERE outcome = 'completed')
  AND NOT EXISTS (FROM (SELECT agent_id, sender, key_of(body) AS body_key, max(sent_at) AS sent_at FROM main.messages GROUP BY ALL) r
                  WHERE r.agent_id = m.agent_id AND r.sender = m.sender AND r.body_key = key_of(m.body) AND r.sent_at > s.since)
QUALIFY row_number() OVER (PARTITION BY work_id ORDER BY stage) = 1;
