/*
id = "blocked_on_human"
severity = "warning"
meaning = """
An agent is waiting for a person to approve something or to answer a question, and nobody has. Its turn looks active,
and all that is sent to it waits too.
"""
look_alikes = [
  "A question that was asked a few minutes ago.",
  "A slow tool: the turn is as silent, but nothing is asked.",
  "A question on a thread that has since been archived.",
]
advice = """
Open the agent's session and answer it, or stop the turn. sweeper never answers for you, and sends nothing into a dialog.
"""
resolution = "The question was answered or withdrawn."
needs = ["waits"]
absorbs = ["stalled_assignment", "undelivered_message"]

[settings]
patience = { default = "30m", about = "How long an approval or a question may wait" }
*/

CREATE TABLE unanswered AS
SELECT w.* FROM waits w JOIN settings s USING (agent_id) WHERE ended_at IS NULL AND since <= sweep_now() - s.patience;

-- The work of the turn that is waiting, and what is queued behind it. A failed handover is a loss of its own.
CREATE TABLE held_up AS
WITH unfinished AS (
    SELECT m.agent_id, m.message_id, m.body, m.sender, m.sent_at, m.fate, m.evidence,
           m.fate = 'running' AND t.superseded_at IS NULL AS in_that_turn,
           m.fate = 'unseen' AND m.waits_for IS NULL AND m.held IS DISTINCT FROM 'claimed'
               AND coalesce(m.handover, '') NOT IN ('failed', 'dropped')
               AND (m.unread OR m.sent_at >= a.blocked_since OR m.queued_turn_id IS NOT NULL) AS behind_that_turn
    FROM messages m JOIN agents a USING (agent_id)
    LEFT JOIN turns t ON t.agent_id = m.agent_id AND t.turn_id = m.last_turn_id
    WHERE m.agent_id IN (SELECT agent_id FROM unanswered) AND m.fate IN ('running', 'unseen')
      AND m.purpose NOT IN ('sweeper', 'automatic')
)
FROM unfinished WHERE in_that_turn OR behind_that_turn;

CREATE TABLE items AS
SELECT agent_id AS key, wait_id AS id, 'wait' AS kind, text, NULL AS sender, since AS "time",
       'this ' || kind || ' has had no answer' AS note
FROM unanswered
UNION ALL
SELECT agent_id, message_id, 'message', body, sender, sent_at,
       CASE fate WHEN 'running' THEN 'its turn is the one that is waiting' ELSE 'it is queued behind that turn' END
FROM held_up;

CREATE TABLE findings AS
SELECT agent_id AS key, agent_id, true AS proven, min(since) AS since, max(since) AS last_at,
       any_value(agent) || ' has waited ' || say_span(sweep_now() - min(since)) || ' for a person'
           || coalesce(': ' || say_briefly(nullif(arg_min(text, since), '')), '') AS title,
       'Only a person can answer it.' AS reason,
       [{label: 'Asked', value: say_time(min(since))},
        {label: 'Waiting', value: (SELECT say_names(list(sender)) FROM held_up h
                                   WHERE h.agent_id = unanswered.agent_id)}] AS facts
FROM unanswered GROUP BY agent_id;

CREATE TABLE proofs AS
SELECT agent_id AS key, evidence, 'The open ' || kind AS note FROM unanswered
UNION ALL SELECT agent_id, evidence, 'Held up by it' FROM held_up;
