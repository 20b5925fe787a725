/*
id = "orphaned_claim"
severity = "critical"
meaning = """
Something is claimed by a holder that is gone: a task by an agent, a queued message by a server that died while sending
it, or an agent's inbox by a session that crashed. Nobody else takes it up, and the fleet's listings hide it or call it
in progress.
"""
look_alikes = [
  "A task that takes days, whose holder still has turns or leaves comments.",
  "A task whose holder restarted: that claim is meant to outlive it.",
  "A task that a person holds.",
  "A young claim on a message, made by the server that is still running.",
  "A dead session's lock with no work behind it, which is only litter.",
]
advice = """
A task: ask its holder for its state, or release it so that another agent can take it. A sweep never does; `sweeper release` does it on your word.

A queued message: do not send it again by hand while its row is there, or it is delivered twice. Wait for the fleet to free it, or delete the row first.

A lock: start the agent again. The new session takes the role and gets what is unread; deleting the lock delivers nothing. What the dead session had already read is not delivered again.
"""
resolution = "The claim was released, or its holder is back at work."
needs = ["claims"]
absorbs = ["undelivered_message", "stalled_assignment"]

[display]
pictures = ["claims"]
query = "claims"

[settings]
idle = { default = "24h", about = "How long a task's holder may go without a turn or a comment" }
take_over_after = { default = "6m", about = "The age at which a proven orphan of a message is re-sent; 0s for at once" }
suspect_after = { default = "6m", about = "The age at which any other claim on a message is suspected" }
grace = { default = "2m", about = "How long work may wait behind a dead session's lock" }
*/

CREATE TABLE standing AS
SELECT c.*, s.* EXCLUDE (agent_id), a.disabled_since, a.evidence AS agent_evidence,
       greatest(c.claimed_at, c.touched_at, a.last_active_at) AS last_life_at
FROM claims c JOIN agents a USING (agent_id) JOIN settings s USING (agent_id)
WHERE c.released_at IS NULL AND a.registered;

CREATE TABLE tasks AS
SELECT agent_id AS key, * FROM standing
WHERE kind = 'task' AND (disabled_since IS NOT NULL OR last_life_at <= sweep_now() - idle);

-- The fleet still delivers a claimed row when it frees it, so any copy sent meanwhile makes two.
CREATE TABLE rows_held AS
SELECT c.claim_id AS key, c.*, m.body, m.sender, m.sent_at, c.owner_gone IS NOT NULL AS proven,
       (SELECT arg_min(r.evidence, r.sent_at) FROM messages r
        WHERE r.agent_id = m.agent_id AND r.sent_at >= c.claimed_at AND r.message_id <> m.message_id
          AND r.fate <> 'withdrawn'
          AND squash(r.body) = squash(m.body)) AS copy,
       coalesce(w.state = 'lost', false) AS overdue, coalesce(w.proven, false) AS may_go
FROM standing c JOIN messages m USING (message_id) LEFT JOIN work w ON w.work_id = m.message_id
WHERE c.kind = 'queue' AND c.disabled_since IS NULL
  AND (c.owner_gone IS NOT NULL OR c.claimed_at <= sweep_now() - suspect_after);

CREATE TABLE locks AS
SELECT agent_id || ' lock' AS key, * FROM standing c
WHERE kind = 'lock' AND owner_gone IS NOT NULL AND coalesce(owner_gone_at <= sweep_now() - grace, true)
  AND EXISTS (
      FROM messages m JOIN agents a USING (agent_id)
      WHERE m.agent_id = c.agent_id AND m.unread AND m.sent_at <= sweep_now() - c.grace AND NOT a.passive
        AND NOT a.ready)
QUALIFY row_number() OVER (PARTITION BY agent_id ORDER BY owner_gone_at DESC, ref) = 1;

CREATE TABLE behind_locks AS
SELECT l.key, m.* FROM locks l JOIN messages m USING (agent_id)
WHERE m.purpose <> 'automatic' AND m.message_id NOT IN (SELECT work_id FROM work WHERE stage = 'closed')
  AND (m.unread OR m.fate IN ('died', 'running') OR (
    m.fate = 'unseen' AND m.handover = 'handed' AND m.purpose = 'work'
    AND m.handed_at >= coalesce(l.owner_gone_at, l.last_life_at) - INTERVAL 1 HOUR));

CREATE TABLE items AS
SELECT key, claim_id AS id, 'claim' AS kind, title AS text, requester AS sender, claimed_at AS "time",
       'task #' || ref || ' is still in progress' AS note, false AS owed
FROM tasks
UNION ALL
SELECT key, message_id, 'message', body, sender, sent_at,
       coalesce(owner_gone, owner || ' has held it for ' || say_span(sweep_now() - claimed_at))
           || ', and it was never sent',
       overdue AND may_go AND copy IS NULL
FROM rows_held
UNION ALL
SELECT key, message_id, 'message', body, sender, sent_at,
       CASE WHEN unread THEN 'it is unread, and the next session will get it'
            ELSE 'the dead session had read it and never answered; it will not be delivered again' END, false
FROM behind_locks;

CREATE TABLE findings AS
SELECT key, agent_id, count(disabled_since) > 0 AS proven, coalesce(min(disabled_since), max(last_life_at)) AS since,
       any_value(agent) || ' holds ' || counted(count(*), 'task') || ' and '
           || CASE WHEN proven THEN 'is disabled'
                   ELSE 'has shown no life for ' || say_span(sweep_now() - max(last_life_at)) END AS title,
       'Whether to release a claim is for a person to say.' AS reason,
       [{label: 'Waiting', value: say_names(list(requester))},
        {label: 'Last sign of life', value: say_time(max(last_life_at))},
        {label: 'To release', value: string_agg(release_fix, '; ' ORDER BY claimed_at)}] AS facts
FROM tasks GROUP BY key, agent_id
UNION ALL BY NAME
SELECT key, agent_id, proven, claimed_at AS since, greatest(claimed_at, owner_gone_at, copy.time) AS last_at,
       CASE WHEN copy IS NOT NULL THEN 'A message to ' || agent || ' is about to be delivered twice: '
                || 'it was sent again while still claimed'
            WHEN proven THEN 'A message to ' || agent || ' is stuck: ' || say_briefly(owner_gone)
            ELSE 'A message to ' || agent || ' has been claimed for ' || say_span(sweep_now() - claimed_at)
                || ' and not sent' END AS title,
       CASE WHEN proven AND copy IS NULL AND NOT overdue THEN 'wait' ELSE 'notify' END AS action,
       CASE WHEN copy IS NOT NULL THEN 'Delete the row'
                || coalesce(' before ' || say_time(CASE WHEN frees_at > sweep_now() THEN frees_at END), ' now')
                || ', or the fleet will deliver it too.'
            WHEN proven THEN 'The fleet frees and delivers it by itself at about ' || say_time(frees_at)
                || '. A copy sent by hand would double it.'
            ELSE 'The server that holds it may still be sending it, and only proven loss is re-sent.' END AS reason,
       [{label: 'Waiting', value: sender},
        {label: 'Claimed', value: say_time(claimed_at)},
        {label: 'Due to be freed', value: say_time(frees_at)},
        {label: 'To delete the row', value: release_fix}] AS facts
FROM rows_held
UNION ALL BY NAME
SELECT key, l.agent_id, true AS proven, coalesce(owner_gone_at, min(sent_at)) AS since,
       greatest(owner_gone_at, max(sent_at)) AS last_at,
       'The session that holds ' || l.agent || ' is dead: ' || say_briefly(owner_gone) AS title,
       'Start the agent again. What is unread then arrives by itself, so nothing is sent meanwhile.' AS reason,
       [{label: 'Waiting', value: say_names(list(sender))},
        {label: 'Lock', value: l.ref || ', held by ' || owner},
        {label: 'To release', value: release_fix}] AS facts
FROM locks l JOIN behind_locks m USING (key)
GROUP BY key, l.agent_id, l.agent, l.ref, owner, owner_gone, owner_gone_at, release_fix;

CREATE TABLE proofs AS
SELECT key, evidence, 'The claim' AS note FROM tasks
UNION ALL SELECT key, agent_evidence, 'Its holder is disabled' FROM tasks WHERE disabled_since IS NOT NULL
UNION ALL SELECT key, evidence, 'The claimed row' FROM rows_held
UNION ALL SELECT key, owner_evidence, 'The server started after the claim was made' FROM rows_held
UNION ALL SELECT key, copy, 'The same text, sent again' FROM rows_held
UNION ALL SELECT key, evidence, 'The lock' FROM locks
UNION ALL SELECT key, owner_evidence, 'Its owner died' FROM locks
UNION ALL SELECT key, evidence, CASE WHEN unread THEN 'Unread' ELSE 'Read, and never answered' END FROM behind_locks;
