/*
id = "undelivered_message"
severity = "critical"
meaning = """
The fleet accepted a message and told its sender so, but the agent does not have it and is not busy with anything else.
"""
look_alikes = [
  "A message that is waiting behind a running turn.",
  "An automatic reply or an announcement, which the fleet leaves in the inbox on purpose.",
  "A message that arrived in another form: from an inbox tool, merged with others, or in a session's first prompt.",
  "A queue row that waits on purpose: scheduled, held by a plugin, paused by a stop, or on an archived thread.",
  "Unread messages for a person, or for an agent that no delivery mode is meant to wake.",
  "A message from before the oldest transcript that is still there.",
  "A message from a time when the agent was at work, and whose transcript is gone (info).",
]
advice = """
A message that is still unread arrives when the agent next starts or checks its inbox, so get the agent running rather than sending it again. If the agent is disabled on purpose, tell the sender.
"""
resolution = "The message, or a repeat of it, reached the agent."

[settings]
grace = { default = "2m", about = "How long a message may take to arrive, and an agent to be idle without it" }
silence = { default = "30m", about = "How long a turn that has no message in hand may be silent while queue rows wait behind it" }
*/

CREATE TABLE missing AS
SELECT m.*, a.hindrance, a.error, a.transcripts_since IS NOT NULL AS witnessed,
       NOT m.untraced AND g.since IS NOT NULL AS in_gap,
       in_gap OR coalesce(a.unreadable_at >= m.sent_at, false) AS unreadable
FROM messages m JOIN agents a USING (agent_id) JOIN settings s USING (agent_id)
LEFT JOIN transcript_gaps g ON g.agent_id = m.agent_id AND m.sent_at > g.since AND m.sent_at <= g.until
WHERE m.purpose IN ('work', 'reply') AND a.registered AND m.deliveries = 0
  AND greatest(m.sent_at, m.due_at) <= sweep_now() - s.grace AND m.waits_for IS NULL
  AND m.held IS DISTINCT FROM 'claimed' AND NOT (a.passive AND m.unread)
  AND CASE
      -- A repeat is at work, or died. It stays reported until one completes.
      -- But a row may wait its turn behind an equal text, and a cancelled one is owed only if sweeper took it over.
      WHEN m.fate = 'running' AND m.held IS NOT NULL THEN false
      WHEN m.fate IN ('running', 'died')
          THEN NOT m.withdrawn OR (m.untraced AND marker_ref(m.message_id) IN (SELECT ref_in(marker) FROM markers))
      WHEN m.fate <> 'unseen' THEN false
      WHEN m.untraced AND m.handover IN ('failed', 'dropped') THEN true
      WHEN m.untraced AND NOT a.busy THEN m.unread AND coalesce(a.idle_since, '-infinity') <= sweep_now() - s.grace
      -- A silent turn that does have a message in hand is a stall, or waits on a person.
      WHEN m.untraced THEN m.held IS NOT NULL AND a.busy_at <= sweep_now() - s.silence AND a.blocked_since IS NULL
                           AND NOT EXISTS (FROM messages r WHERE r.agent_id = m.agent_id AND r.fate = 'running')
      -- With no transcript, only the fleet's own word of failure counts.
      WHEN a.transcripts_since IS NULL THEN m.handover IN ('failed', 'dropped')
          AND (m.unread OR coalesce(a.last_active_at < m.sent_at, true))
      -- Being busy excuses the wait only until a turn that began later has finished.
      ELSE (m.sent_at >= a.transcripts_since - INTERVAL 5 MINUTES OR (m.handover = 'failed' AND m.unread))
           AND ((NOT a.busy AND coalesce(a.idle_since, '-infinity') <= sweep_now() - s.grace)
                OR (m.handover IN ('failed', 'dropped') AND NOT m.unread)
                -- The session's queue died with it, and the fleet has not replayed the work ahead: both go in one re-send.
                OR (NOT a.busy AND EXISTS (
                    FROM turns t JOIN messages w ON w.agent_id = t.agent_id AND w.last_turn_id = t.turn_id
                    WHERE t.agent_id = m.agent_id AND t.turn_id = m.queued_turn_id AND t.outcome = 'died'
                      AND w.fate = 'died' AND w.purpose IN ('work', 'reply')
                      AND t.ended_at <= sweep_now() - s.grace AND t.started_at < a.last_completed_started_at))
                OR EXISTS (
                    FROM turns t WHERE t.agent_id = m.agent_id AND t.started_at > m.sent_at AND t.outcome = 'completed'
                      AND NOT EXISTS (FROM turns n WHERE n.agent_id = t.agent_id AND n.turn_id <> t.turn_id
                                        AND n.started_at BETWEEN t.started_at AND t.ended_at + s.grace)
                      AND t.ended_at <= sweep_now() - s.grace))
  END;

CREATE TABLE judged AS
WITH explained AS (
    SELECT m.*,
           (SELECT arg_min(coalesce(t.restart_evidence, t.sequel_evidence, t.last_evidence), t.started_at) FROM turns t
            WHERE t.agent_id = m.agent_id AND t.outcome = 'died'
              AND (t.turn_id = m.queued_turn_id OR m.sent_at BETWEEN t.started_at AND t.ended_at)) AS dead_turn,
           -- One session ran on both sides of it, so its transcript has no gap to hide in.
           EXISTS (FROM turns t JOIN sessions e USING (agent_id, session_id)
                   WHERE t.agent_id = m.agent_id AND e.started_at <= m.sent_at AND t.started_at > m.sent_at
                     AND t.outcome = 'completed') AS passed_over,
           EXISTS (FROM turns t WHERE t.agent_id = m.agent_id AND t.outcome = 'stopped'
                     AND (t.turn_id = m.queued_turn_id OR m.sent_at BETWEEN t.started_at AND t.ended_at))
                         AS behind_a_stop
    FROM missing m
)
SELECT *,
       NOT in_doubt AND (untraced OR (
           witnessed AND NOT unreadable AND NOT behind_a_stop
           AND coalesce(handover IN ('failed', 'dropped') OR dead_turn IS NOT NULL OR (passed_over AND NOT unread)
                        OR fate <> 'unseen', false))) AS proven,
       -- Nothing speaks against it but the silence of a transcript that is not there.
       in_gap AND fate = 'unseen' AND dead_turn IS NULL AND coalesce(handover NOT IN ('failed', 'dropped'), true)
           AS unjudged,
       CASE WHEN unjudged THEN 'the agent was at work then, and its transcript is missing'
            WHEN handover_note IS NOT NULL THEN handover_note
            WHEN unread THEN 'it is still unread in the inbox'
            WHEN handover = 'failed' THEN 'the fleet stored it and failed to hand it over'
            WHEN handover = 'dropped' THEN 'the session dropped it'
            WHEN dead_turn IS NOT NULL THEN 'it was queued behind a turn that died, and was never shown'
            ELSE 'it was marked as read, and never shown' END AS note,
       agent_id || CASE WHEN proven THEN '' WHEN unjudged THEN ' (no transcript)' ELSE ' (suspected)' END AS key
FROM explained;

CREATE TABLE items AS
SELECT key, message_id AS id, body AS text, sender, sent_at AS "time", note,
       fate <> 'running' AND (origin IS NOT NULL OR NOT untraced) AS owed
FROM judged;

CREATE TABLE findings AS
SELECT key, agent_id, bool_and(proven) AS proven, min(sent_at) AS since, max(sent_at) AS last_at,
       CASE WHEN bool_and(unjudged) THEN 'info' END AS severity,
       CASE WHEN count(*) = 1 THEN 'A message' ELSE count(*) || ' messages' END || ' from ' || say_names(list(sender))
           || CASE WHEN bool_and(unjudged) THEN ' cannot be followed to '
                   WHEN bool_and(unread) THEN CASE WHEN count(*) = 1 THEN ' has' ELSE ' have' END || ' not reached '
                   WHEN bool_and(proven) THEN ' never reached ' ELSE ' may never have reached ' END || any_value(agent)
           || ': ' || arg_max(note, sent_at) AS title,
       CASE WHEN bool_and(fate = 'running') THEN 'wait' WHEN bool_and(unjudged) THEN 'none' ELSE 'notify' END AS action,
       CASE WHEN bool_and(fate = 'running') THEN 'A repeat has been delivered. This resolves when that turn completes.'
            WHEN bool_and(unjudged) THEN 'If that transcript is in another folder, add the folder to the sources.'
            WHEN any_value(hindrance) IN ('disabled', 'stopped')
                THEN 'The agent is ' || any_value(hindrance) || ', and the sender may not know.'
            WHEN any_value(hindrance) = 'unreachable' THEN 'The agent cannot take it: ' || any_value(error) || '.'
            WHEN bool_or(unread AND held IS NULL) THEN 'It is still in the inbox, so a re-send could double it.'
            WHEN bool_and(proven) THEN 'The fleet has no text of it to send again, so tell the agent yourself.'
            ELSE 'Nothing proves that it is lost, and only proven loss is re-sent.' END AS reason,
       [{label: 'Waiting', value: say_names(list(sender))}, {label: 'Oldest sent', value: say_time(min(sent_at))}]
           AS facts
FROM judged GROUP BY key, agent_id;

CREATE TABLE proofs AS
SELECT key, evidence, 'The fleet accepted it' AS note FROM judged
UNION ALL SELECT key, handover_evidence, 'What the fleet did with it' FROM judged
UNION ALL SELECT key, queue_evidence, 'The session queued it' FROM judged
UNION ALL SELECT key, dead_turn, 'The turn ahead of it died' FROM judged;
