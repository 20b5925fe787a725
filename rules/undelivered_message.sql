/*
id = "undelivered_message"
severity = "critical"
meaning = """
The fleet accepted a message and told its sender so, but the agent does not have it, and has been idle since.
"""
look_alikes = [
  "A message that is waiting behind a running turn.",
  "An automatic reply or an announcement, which the fleet leaves in the inbox on purpose.",
  "A message that arrived in another form: from an inbox tool, merged with others, or in a session's first prompt.",
  "A queue row that waits on purpose: scheduled, held by a plugin, paused by a stop, or on an archived thread.",
  "Unread messages for a person, for a member that has left, or for an agent that no delivery mode is meant to wake.",
  "A message that the agent fetched in a way that its transcript does not keep. That is only suspected, until it answers.",
  "A message from before the oldest transcript that is still there.",
  "A message from a time when the agent was at work, and whose transcript is gone (info).",
]
advice = """
A message that is still unread arrives when the agent next starts or checks its inbox, so get the agent running rather than sending it again. If the agent is disabled on purpose, or there is none of that name, tell the sender.
"""
resolution = "The message, or a repeat of it, was done or withdrawn."
follows_work = true

[settings]
grace = { default = "2m", about = "How long a message may take to arrive, and an agent to be idle without it" }
silence = { default = "30m", about = "How long a turn that has no message in hand may be silent while queue rows wait behind it" }
*/

CREATE TABLE missing AS
SELECT w.*, m.unread, m.held, m.handover_evidence, m.queue_evidence, a.hindrance, a.error,
       m.origin IS NOT NULL OR NOT m.untraced AS has_text, stage = 'unseen' AS unjudged,
       state <> 'lost' AND NOT unjudged AS recovering,
       w.agent_id || CASE WHEN proven THEN '' WHEN unjudged THEN ' (no transcript)' WHEN failed THEN ' (in doubt)'
                          ELSE ' (suspected)' END AS key
FROM work w JOIN messages m ON m.message_id = work_id
JOIN agents a ON a.agent_id = w.agent_id JOIN settings s ON s.agent_id = w.agent_id
WHERE greatest(given_at, lost_at) <= sweep_now() - s.grace
  AND ((awaited AND loss IN ('undelivered', 'stranded'))
       -- Nothing speaks against it but the silence of a transcript that is not there.
       OR (unjudged AND NOT m.untraced AND EXISTS (
           FROM transcript_gaps g WHERE g.agent_id = w.agent_id AND given_at > g.since AND given_at <= g.until)));

CREATE TABLE items AS
SELECT key, work_id AS id, text, sender, given_at AS "time", concat_ws('; ', note, doubt_note) AS note,
       state <> 'running' AND has_text AS owed
FROM missing;

CREATE TABLE findings AS
SELECT key, agent_id, bool_and(proven) AS proven, min(given_at) AS since, max(given_at) AS last_at,
       CASE WHEN bool_and(unjudged) THEN 'info' END AS severity,
       CASE WHEN count(*) = 1 THEN 'A message' ELSE count(*) || ' messages' END || ' from ' || say_few(list(sender))
           || CASE WHEN bool_and(unjudged) THEN ' cannot be followed to '
                   WHEN bool_and(unread) THEN CASE WHEN count(*) = 1 THEN ' has' ELSE ' have' END || ' not reached '
                   WHEN bool_and(failed) THEN ' never reached ' ELSE ' may never have reached ' END || any_value(agent)
           || ': ' || say_briefly(arg_max(note, (NOT recovering, given_at))) AS title,
       CASE WHEN bool_and(recovering) THEN 'wait' WHEN bool_and(unjudged) THEN 'none' ELSE 'notify' END AS action,
       CASE WHEN bool_and(recovering) THEN 'It is being delivered again. This resolves when that turn completes.'
            WHEN bool_and(unjudged) THEN 'If that transcript is in another folder, add the folder to the sources.'
            WHEN any_value(hindrance) IN ('disabled', 'stopped')
                THEN 'The agent is ' || any_value(hindrance) || ', and the sender may not know.'
            WHEN any_value(hindrance) = 'unreachable' THEN 'The agent cannot take it: ' || any_value(error) || '.'
            WHEN bool_or(unread AND held IS NULL) THEN 'It is still in the inbox, so a re-send could double it.'
            WHEN bool_and(proven) THEN 'The fleet has no text of it to send again, so tell the agent yourself.'
            ELSE 'Nothing proves that it is lost, and only proven loss is re-sent.' END AS reason,
       [{label: 'Waiting', value: say_names(list(sender))}, {label: 'Oldest sent', value: say_time(min(given_at))},
        {label: 'Doubt', value: say_names(list(doubt))},
        {label: 'Cause for doubt', value: arg_min(left(doubt_evidence.excerpt, 200), given_at)}] AS facts
FROM missing GROUP BY key, agent_id;

CREATE TABLE proofs AS
SELECT key, evidence, 'The fleet accepted it' AS note FROM missing
UNION ALL SELECT key, handover_evidence, 'What the fleet did with it' FROM missing
UNION ALL SELECT key, queue_evidence, 'The session queued it' FROM missing
UNION ALL SELECT key, state_evidence, 'Where it was lost' FROM missing WHERE state <> 'running'
UNION ALL SELECT key, doubt_evidence, 'Cause for doubt: ' || doubt_note FROM missing;
