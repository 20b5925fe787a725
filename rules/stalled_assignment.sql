/*
id = "stalled_assignment"
severity = "critical"
meaning = """
An agent took in work from another agent, the turn that had it died, and nothing has taken the work up since. The sender
may have had an acknowledgement, and is waiting for a result that will not come.
"""
look_alikes = [
  "A long turn: it is still open, and its transcript grows.",
  "A turn that a person interrupted, or that the agent ended by restarting its own context.",
  "A failure after which the sender, who saw it, went on in the same thread.",
  "A message that needs no answer, in a turn that completed.",
  "A newer session beside a turn that is waiting on a slow tool or a dialog. That is why it is only a suspicion.",
]
advice = """
If it is only suspected, look at the agent's session first: it may be waiting at a dialog or on a slow tool.

If the work is still wanted and sweeper may not send it, ask the sender to send it again. A completed turn with the same text, or with a reply to the original, resolves this.
"""
resolution = "The work was taken up: a turn that had it completed, or it was stopped or withdrawn on purpose."
absorbs = ["undelivered_message"]

[settings]
grace = { default = "2m", about = "How long the agent has to take the work up again by itself" }
silence = { default = "30m", about = "How long an open turn may be silent before it is suspected" }
working_silence = { default = "4h", about = "The same for a turn whose CLI is seen to be working, as on a slow tool" }
instant_reply = { default = "1m", about = "A reply this soon may be only an acknowledgement" }
context_window = { default = "1h", about = "How long after such work a crash that wipes the context is suspected of losing it" }
limit_window = { default = "30m", about = "Rate-limit failures this close together, on several agents, are one incident" }
*/

CREATE VIEW work AS FROM messages WHERE purpose NOT IN ('sweeper', 'automatic');
CREATE VIEW replies AS SELECT sender_id AS agent_id, agent AS sender, sent_at, purpose, evidence FROM messages;

-- The transcript shows a turn that had the work and did not finish.
CREATE TABLE cut_off AS
SELECT m.agent_id, m.message_id, t.turn_id, first.turn_id AS first_turn_id, t.error, first.last_at AS since,
       m.retry_at IS NOT NULL
           OR (t.outcome = 'open' AND m.deaths > 0 AND t.superseded_at IS NULL AND t.last_at > sweep_now() - s.silence)
               AS recovering,
       r.evidence AS possible_result,
       m.in_doubt AND NOT m.untraced AS maybe_replaced,
       t.in_doubt OR coalesce(a.unreadable_at >= t.started_at OR g.until > t.last_at, false) AS unreadable,
       recovering OR (t.outcome <> 'open' AND NOT unreadable AND NOT maybe_replaced AND possible_result IS NULL)
           AS proven,
       a.ready OR coalesce(a.last_completed_started_at > t.started_at, false) AS able,
       CASE WHEN m.retry_at IS NOT NULL THEN 'its turn died, and the fleet will try again at ' || say_time(m.retry_at)
            WHEN recovering THEN 'a turn died with the work, and it was delivered again'
            WHEN t.error = 'rate_limit' THEN 'the turn that had it hit a rate limit'
            WHEN t.outcome = 'failed' THEN 'the turn that had it ended in an API error (' || t.error || ')'
            WHEN t.restart_cause = 'watchdog' THEN 'the watchdog killed the turn that had it'
            WHEN t.restart_cause = 'daemon' THEN 'a restart of the daemon cut off the turn that had it'
            WHEN t.outcome = 'died' THEN 'the session died in the turn that had it'
            WHEN t.superseded_at IS NOT NULL THEN 'the turn that had it never ended, and a newer session began'
            ELSE 'the turn that had it has gone silent' END AS note
FROM work m
JOIN turns t ON t.agent_id = m.agent_id AND t.turn_id = m.last_turn_id
JOIN turns first ON first.agent_id = m.agent_id AND first.turn_id = m.first_turn_id
JOIN agents a ON a.agent_id = m.agent_id
JOIN settings s ON s.agent_id = m.agent_id
LEFT JOIN (SELECT agent_id, max(until) AS until FROM transcript_gaps GROUP BY ALL) g ON g.agent_id = m.agent_id
-- Anything said to the sender once the agent was back may be the result.
ASOF LEFT JOIN replies r ON r.agent_id = m.agent_id AND r.sender = m.sender AND r.sent_at >= t.next_started_at
WHERE m.fate IN ('died', 'running')
  AND NOT (t.outcome = 'open' AND t.superseded_at IS NULL AND a.blocked_since IS NOT NULL)  -- it waits on a person
  AND t.seen_as IS DISTINCT FROM 'waiting'
  -- A slow tool.
  AND (t.seen_as IS DISTINCT FROM 'working' OR t.last_at <= sweep_now() - s.working_silence OR m.deaths > 0)
  AND NOT m.withdrawn
  AND (least(t.ended_at, t.superseded_at) <= sweep_now() - s.grace
       OR (t.outcome = 'open' AND t.last_at <= sweep_now() - s.silence)
       -- Once reported it stays so while a repeat runs, and for the grace after that repeat dies.
       OR (first.turn_id <> t.turn_id AND first.ended_at <= t.started_at - s.grace));

-- With no transcript all that shows is a mishap soon after the hand-over, and no word to the sender but an instant one.
CREATE TABLE unwitnessed AS
SELECT m.agent_id, m.message_id, r.position, r.evidence AS restart_evidence,
       coalesce(r.earliest, m.handed_at, m.sent_at) AS since,
       'its reader died after it was handed over, and it has had no answer' AS note
FROM work m JOIN agents a USING (agent_id) JOIN settings s USING (agent_id)
ASOF JOIN (FROM restarts WHERE mishap) r ON r.agent_id = m.agent_id AND r.position > m.position
WHERE (a.transcripts_since IS NULL OR m.untraced) AND m.fate = 'unseen' AND m.purpose = 'work' AND NOT m.unread
  AND m.handover IS DISTINCT FROM 'finished'
  AND m.handover IS DISTINCT FROM 'dropped' AND (m.handover IS DISTINCT FROM 'failed' OR EXISTS (
      FROM replies p WHERE p.agent_id = m.agent_id AND p.sender = m.sender
          AND p.sent_at BETWEEN m.sent_at AND r.earliest))
  -- With the fleet's list of agents unreadable, its transcripts pass for another agent's, and the work is judged there.
  AND (a.registered OR NOT EXISTS (
      FROM work t WHERE t.source IS NULL AND t.sender = m.sender AND left(squash(t.body), 40) = left(squash(m.body), 40)
        AND t.sent_at BETWEEN m.sent_at - INTERVAL 2 SECONDS AND m.sent_at + INTERVAL 5 MINUTES))
  AND since <= least(coalesce(m.handed_at, m.sent_at) + s.context_window, sweep_now() - s.grace)
  AND NOT EXISTS (
      FROM replies p WHERE p.agent_id = m.agent_id AND p.sender = m.sender AND p.sent_at > m.sent_at
        AND (p.sent_at > m.sent_at + s.instant_reply OR p.purpose IN ('automatic', 'reply')));

-- The turn completed, but may have only promised the work, and then a crash wiped the agent's memory of that.
CREATE TABLE forgotten AS
WITH wiped AS (
    SELECT m.agent_id, m.message_id, m.sender, m.sent_at, m.delivered_at, t.session_id, t.ended_at, t.pending_jobs,
           s.instant_reply,
           r.position, r.evidence AS restart_evidence, greatest(r.earliest, t.ended_at) AS since
    FROM (FROM restarts WHERE mishap AND fresh) r JOIN settings s USING (agent_id)
    JOIN work m USING (agent_id) JOIN deliveries d USING (agent_id, message_id) JOIN turns t USING (agent_id, turn_id)
    WHERE m.fate = 'done' AND m.purpose = 'work' AND m.parent_ref IS NULL AND r.position > m.position
      AND coalesce(r.latest, 'infinity') >= t.ended_at
      AND since <= least(m.delivered_at + s.context_window, sweep_now() - s.grace)
    QUALIFY row_number() OVER (PARTITION BY message_id ORDER BY r.position) = 1
)
SELECT w.agent_id, w.message_id, w.position, w.restart_evidence, w.since,
       CASE WHEN any_value(w.pending_jobs) > 0
                THEN 'background jobs were still at work on it when a crash wiped the context'
            ELSE 'it was only acknowledged before a crash wiped the context' END AS note
FROM wiped w LEFT JOIN replies p ON p.agent_id = w.agent_id AND p.sender = w.sender AND p.sent_at > w.sent_at
-- An instant answer to the agent's own message is no assignment.
WHERE NOT EXISTS (FROM replies p WHERE p.agent_id = w.agent_id AND p.sender = w.sender
                  AND p.sent_at BETWEEN w.sent_at - w.instant_reply AND w.sent_at)
GROUP BY ALL
HAVING count(*) FILTER (
           p.purpose = 'reply'
           OR p.sent_at > greatest(w.delivered_at, CASE WHEN w.pending_jobs > 0 THEN w.ended_at END) + w.instant_reply
       ) = 0
   AND (count(p.sent_at) > 0 AND count(*) FILTER (p.purpose <> 'automatic') <= 1
        OR bool_or(w.pending_jobs > 0 AND NOT EXISTS (
            FROM turns n WHERE n.agent_id = w.agent_id AND n.session_id = w.session_id AND n.started_at > w.ended_at)));

-- One cause, one incident: a dead turn, a run of failed turns, or a rate limit that hit several agents.
CREATE TABLE failure_runs AS
SELECT agent_id, turn_id, first_value(turn_id) OVER (PARTITION BY agent_id, run ORDER BY started_at) AS first_failure
FROM (
    SELECT *, count(*) FILTER (outcome <> 'failed') OVER (PARTITION BY agent_id ORDER BY started_at) AS run FROM turns
    WHERE agent_id IN (SELECT agent_id FROM cut_off WHERE error IS NOT NULL)
) WHERE outcome = 'failed';

CREATE TABLE shared_limits AS
WITH hits AS (
    SELECT c.message_id, c.agent_id, c.since, a.fleet,
           c.since - lag(c.since) OVER (PARTITION BY a.fleet ORDER BY c.since) > d.limit_window AS opens
    FROM cut_off c JOIN agents a USING (agent_id), defaults d WHERE c.error = 'rate_limit'
),
waves AS (SELECT *, count(*) FILTER (opens) OVER (PARTITION BY fleet ORDER BY since) AS wave FROM hits)
SELECT message_id, concat('limit ', fleet, ' ', min(since) OVER in_wave) AS cause FROM waves
WINDOW in_wave AS (PARTITION BY fleet, wave)
QUALIFY count(DISTINCT agent_id) OVER in_wave > 1;

CREATE TABLE stalls AS
SELECT x.*, m.agent, m.sender, m.body, m.sent_at, m.evidence, m.handover_evidence,
       cause || CASE WHEN proven THEN '' ELSE ' (suspected)' END AS key
FROM (
    SELECT c.*, coalesce(l.cause, c.agent_id || ' ' || coalesce(f.first_failure, c.first_turn_id)) AS cause
    FROM cut_off c LEFT JOIN shared_limits l USING (message_id) LEFT JOIN failure_runs f USING (agent_id, turn_id)
    UNION ALL BY NAME
    SELECT *, false AS proven, agent_id || ' restart ' || since AS cause
    FROM (FROM unwitnessed UNION ALL BY NAME FROM forgotten)
) x JOIN work m USING (agent_id, message_id);

CREATE TABLE queued_behind AS
SELECT min(s.key) AS key, m.agent_id, m.message_id, m.sender, m.body, m.sent_at,
       coalesce(m.queue_evidence, m.evidence) AS evidence
FROM stalls s JOIN work m USING (agent_id)
JOIN turns t ON t.agent_id = s.agent_id AND t.turn_id = CASE WHEN s.recovering THEN s.first_turn_id ELSE s.turn_id END
-- One that is being re-sent with the stalled work stays a part of this incident.
WHERE m.deliveries = 0 AND (m.fate = 'unseen' OR (m.fate = 'running' AND s.recovering))
  AND m.message_id NOT IN (SELECT message_id FROM stalls)
  AND (m.queued_turn_id = t.turn_id
       OR (m.held = 'queued' AND m.waits_for IS NULL AND t.outcome IN ('open', 'failed') AND t.next_started_at IS NULL)
       OR (m.handover IN ('handed', 'dropped', 'finished') AND NOT m.untraced
           AND m.sent_at BETWEEN t.started_at - INTERVAL 5 SECONDS
                             AND coalesce(least(t.ended_at, t.superseded_at), 'infinity')))
GROUP BY ALL;

CREATE TABLE items AS
SELECT key, message_id AS id, agent_id, body AS text, sender, sent_at AS "time", note, able AND NOT recovering AS owed
FROM stalls
UNION ALL
SELECT key, message_id, agent_id, body, sender, sent_at,
       'it was queued behind a turn that never finished, and was never shown', false
FROM queued_behind;

CREATE TABLE findings AS
SELECT key, arg_min(agent_id, since) AS agent_id, bool_and(proven) AS proven, min(since) AS since,
       max(since) AS last_at,
       CASE WHEN count(DISTINCT agent_id) > 1
                THEN 'A rate limit cost ' || say_names(list(agent)) || ' ' || counted(count(*), 'message')
            ELSE any_value(agent) || CASE WHEN bool_and(proven) THEN ' lost ' ELSE ' may have lost ' END
                 || CASE WHEN count(*) = 1 THEN 'a message' ELSE count(*) || ' messages' END
                 || ' from ' || say_names(list(sender)) || ': ' || arg_max(note, since) END AS title,
       CASE WHEN bool_and(recovering) THEN 'wait' ELSE 'notify' END AS action,
       CASE WHEN bool_and(recovering) THEN 'The work is being delivered again. This resolves when that turn completes.'
            WHEN bool_and(proven) THEN 'The agent has completed no turn since, so it may not be able to work.'
            WHEN count(possible_result) > 0
                THEN 'The agent has written to the sender since, which may have been the result.'
            WHEN bool_or(maybe_replaced)
                THEN 'The work may have been done since: someone who knew of the failure has given new instructions.'
            WHEN bool_or(unreadable)
                THEN 'The transcript cannot be read with certainty there, so the turn may have finished.'
            ELSE 'Nothing proves that the work is lost, and only proven loss is re-sent.' END AS reason,
       [{label: 'Waiting', value: (SELECT say_names(list(sender)) FROM items i WHERE i.key = stalls.key)},
        {label: 'Asked', value: say_time(min(sent_at))},
        {label: 'Last sign of the work', value: say_time(max(since))},
        {label: 'Queued behind it', value: (SELECT counted(nullif(count(*), 0), 'message') FROM queued_behind q
                                            WHERE q.key = stalls.key)}] AS facts
FROM stalls GROUP BY key;

CREATE TABLE proofs AS
WITH dead AS (
    SELECT key, agent_id, sender, first_turn_id AS turn_id FROM stalls
    UNION  -- A repeat that is still running has lost nothing.
    SELECT key, agent_id, sender, turn_id FROM stalls JOIN turns USING (agent_id, turn_id)
    WHERE NOT (recovering AND outcome = 'open')
)
SELECT key, evidence, sender || ' sent the work' AS note FROM stalls
UNION ALL SELECT key, d.evidence, 'The agent took it in' FROM stalls JOIN deliveries d USING (message_id)
UNION ALL SELECT key, last_evidence, CASE outcome WHEN 'failed' THEN 'The turn failed'
                                          ELSE 'The last row of the turn, which has no proper end' END
          FROM dead JOIN turns USING (agent_id, turn_id)
UNION ALL SELECT key, seen_evidence, 'What became of its CLI' FROM dead JOIN turns USING (agent_id, turn_id)
UNION ALL SELECT key, sequel_evidence, 'The agent went on without it' FROM dead JOIN turns USING (agent_id, turn_id)
          WHERE outcome <> 'failed'
UNION ALL SELECT key, restart_evidence, 'The fleet restarted the session' FROM dead JOIN turns USING (agent_id, turn_id)
UNION ALL SELECT key, restart_evidence, 'The fleet restarted the session' FROM stalls
UNION ALL SELECT key, p.evidence, 'An answer from the unfinished turn, which is no result'
          FROM dead JOIN turns t USING (agent_id, turn_id) JOIN replies p USING (agent_id, sender)
          WHERE p.sent_at BETWEEN t.started_at AND t.last_at + INTERVAL 1 SECOND
UNION ALL SELECT key, possible_result, 'A later message to the sender, which may be the result' FROM stalls
UNION ALL SELECT key, handover_evidence, 'A later step, which may have replaced it' FROM stalls WHERE maybe_replaced
UNION ALL SELECT key, evidence, 'Queued behind it, and never shown' FROM queued_behind;
