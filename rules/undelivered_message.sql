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
WITH lost AS (SELECT *, true AS is_lost FROM work WHERE awaited AND loss IN ('undelivered', 'stranded')),
-- Nothing speaks against these but the silence of a transcript that is not there.
in_gaps AS (
    SELECT *, false AS is_lost FROM work w
    WHERE stage = 'unseen' AND (awaited AND loss IN ('undelivered', 'stranded')) IS NOT TRUE
      AND EXISTS (FROM transcript_gaps g WHERE g.agent_id = w.agent_id AND given_at > g.since AND given_at <= g.until)
)
-- What is proven is kept apart from what is not, which would hold its re-send back.
SELECT w.*, m.unread, m.held, m.handover_evidence, m.queue_evidence, a.hindrance, a.error,
       m.origin IS NOT NULL OR NOT m.untraced AS has_text, stage = 'unseen' AS unjudged,
       state <> 'lost' AND NOT unjudged AS recovering,
       w.agent_id || CASE WHEN proven THEN '' WHEN unjudged THEN ' (no transcript)' WHEN failed THEN ' (in doubt)'
                          ELSE ' (suspected)' END AS key
FROM (FROM lost UNION ALL FROM in_gaps) w JOIN messages m ON m.message_id = work_id
JOIN agents a ON a.agent_id = w.agent_id JOIN settings s ON s.agent_id = w.agent_id
WHERE greatest(given_at, lost_at) <= sweep_now() - s.grace
  AND (is_lost OR NOT m.untraced);

CREATE TABLE items AS
SELECT key, work_id AS id, text, sender, given_at AS "time", concat_ws('; ', note, doubt_note) AS note,
       state <> 'running' AND has_text AS owed
FROM missing;

CREATE TABLE findings AS
WITH worded AS (
    SELECT key, agent_id, bool_and(proven) AS proven, min(given_at) AS since, max(given_at) AS last_at,
           bool_and(unjudged) AS unjudged, bool_and(recovering) AS recovering, list(sender) AS senders,
           list(doubt) AS doubts, arg_min(left(doubt_evidence.excerpt, 200), given_at) AS cause_for_doubt,
           CASE WHEN count(*) = 1 THEN 'A message' ELSE count(*) || ' messages' END AS what,
           CASE WHEN bool_and(unjudged) THEN ' cannot be followed to '
                WHEN bool_and(unread) THEN CASE WHEN count(*) = 1 THEN ' has' ELSE ' have' END || ' not reached '
                WHEN bool_and(failed) THEN ' never reached ' ELSE ' may never have reached ' END AS verb,
           any_value(agent) AS agent, arg_max(note, (NOT recovering, given_at)) AS how,
           -- Why nothing is re-sent. The first that applies is given.
           CASE WHEN bool_and(recovering) THEN 'It is being delivered again. This resolves when that turn completes.'
           END AS if_recovering,
           CASE WHEN bool_and(unjudged) THEN 'If that transcript is in another folder, add the folder to the sources.'
           END AS if_unjudged,
           CASE WHEN any_value(hindrance) IN ('disabled', 'stopped')
                THEN 'The agent is ' || any_value(hindrance) || ', and the sender may not know.' END AS if_stopped,
           CASE WHEN any_value(hindrance) = 'unreachable'
                THEN coalesce('The agent cannot take it: ' || any_value(error) || '.', '') END AS if_unreachable,
           CASE WHEN bool_or(unread AND held IS NULL) THEN 'It is still in the inbox, so a re-send could double it.'
           END AS if_unread,
           CASE WHEN bool_and(proven) THEN 'The fleet has no text of it to send again, so tell the agent yourself.'
           END AS if_textless
    FROM missing GROUP BY key, agent_id
)
SELECT key, agent_id, proven, since, last_at, CASE WHEN unjudged THEN 'info' END AS severity,
       what || ' from ' || say_few(senders) || verb || agent || ': ' || say_briefly(how) AS title,
       CASE WHEN recovering THEN 'wait' WHEN unjudged THEN 'none' ELSE 'notify' END AS action,
       coalesce(if_recovering, if_unjudged, if_stopped, if_unreachable, if_unread, if_textless,
                'Nothing proves that it is lost, and only proven loss is re-sent.') AS reason,
       [{label: 'Waiting', value: say_names(senders)},
        {label: 'Oldest sent', value: say_time(since)},
        {label: 'Doubt', value: say_names(doubts)},
        {label: 'Cause for doubt', value: cause_for_doubt}] AS facts
FROM worded;

CREATE TABLE proofs AS
SELECT key, evidence, 'The fleet accepted it' AS note FROM missing
UNION ALL SELECT key, handover_evidence, 'What the fleet did with it' FROM missing
UNION ALL SELECT key, queue_evidence, 'The session queued it' FROM missing
UNION ALL SELECT key, state_evidence, 'Where it was lost' FROM missing WHERE state <> 'running'
UNION ALL SELECT key, doubt_evidence, 'Cause for doubt: ' || doubt_note FROM missing;
