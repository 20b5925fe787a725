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

-- The claims that still stand. One that a person holds has no registered agent, and is left out.
CREATE TABLE standing AS
SELECT c.*, s.* EXCLUDE (agent_id), a.disabled_since, a.passive, a.ready, a.evidence AS agent_evidence,
       greatest(c.claimed_at, c.touched_at, a.last_active_at) AS last_life_at
FROM claims c JOIN agents a USING (agent_id) JOIN settings s USING (agent_id)
WHERE c.released_at IS NULL AND a.registered;

-- 1. A task whose holder is disabled, or shows no life. A restart does not count: the claim is meant to outlive it.
CREATE TABLE tasks AS
SELECT agent_id AS key, * FROM standing
WHERE kind = 'task' AND (disabled_since IS NOT NULL OR last_life_at <= sweep_now() - idle);

-- 2. A queued message that a server claimed and did not send.
CREATE TABLE rows_held AS
WITH held AS (
    SELECT c.claim_id AS key, c.*, c.owner_gone IS NOT NULL AS proven, m.body, m.sender, m.sent_at,
           m.agent_id AS recipient_id
    FROM standing c JOIN messages m USING (message_id)
    WHERE c.kind = 'queue' AND c.disabled_since IS NULL
      AND (c.owner_gone IS NOT NULL OR c.claimed_at <= sweep_now() - suspect_after)
),
sent_since AS MATERIALIZED (
    SELECT agent_id, message_id, sent_at, body, evidence FROM messages
    WHERE sent_at >= (SELECT min(claimed_at) FROM held) AND fate <> 'withdrawn'
),
-- The fleet still delivers a claimed row when it frees it, so any copy sent meanwhile makes two.
copies AS (
    SELECT h.key, arg_min(r.evidence, r.sent_at) AS copy
    FROM held h JOIN sent_since r ON r.agent_id = h.recipient_id AND squash(r.body) = squash(h.body)
    WHERE r.sent_at >= h.claimed_at AND r.message_id <> h.message_id
    GROUP BY h.key
),
lost AS (SELECT work_id AS message_id, proven FROM work WHERE state = 'lost')
SELECT h.*, copy, w.message_id IS NOT NULL AS overdue, coalesce(w.proven, false) AS may_go
FROM held h LEFT JOIN copies USING (key) LEFT JOIN lost w ON w.message_id = h.message_id;

-- 3. The lock of a dead session. With nothing unread behind it, or an agent that is ready anyway, it is only litter.
CREATE TABLE locks AS
SELECT agent_id || ' lock' AS key, * FROM standing c
WHERE kind = 'lock' AND owner_gone IS NOT NULL AND coalesce(owner_gone_at <= sweep_now() - grace, true)
  AND NOT passive AND NOT ready
  AND EXISTS (FROM messages m WHERE m.agent_id = c.agent_id AND m.unread AND m.sent_at <= sweep_now() - c.grace)
QUALIFY row_number() OVER (PARTITION BY agent_id ORDER BY owner_gone_at DESC, ref) = 1;

-- What is unread, and what the dead session had in hand or was handed shortly before it died.
CREATE TABLE behind_locks AS
SELECT l.key, m.message_id, m.body, m.sender, m.sent_at, m.unread, m.evidence
FROM locks l JOIN messages m USING (agent_id)
WHERE m.purpose <> 'automatic' AND m.message_id NOT IN (SELECT work_id FROM work WHERE stage = 'closed')
  AND (m.unread
       OR m.fate IN ('died', 'running')
       OR (m.fate = 'unseen' AND m.handover = 'handed' AND m.purpose = 'work'
           AND m.handed_at >= coalesce(l.owner_gone_at, l.last_life_at) - INTERVAL 1 HOUR));

-- Only a claimed row is ever owed. A task is for a person to release, and an inbox is read by the next session.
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
WITH idle_holders AS (
    -- Silence alone is only a suspicion: a task may take days.
    SELECT key, agent_id, count(disabled_since) > 0 AS proven, coalesce(min(disabled_since), max(last_life_at)) AS since,
           any_value(agent) || ' holds ' || counted(count(*), 'task') || ' and '
               || CASE WHEN proven THEN 'is disabled'
                       ELSE 'has shown no life for ' || say_span(sweep_now() - max(last_life_at)) END AS title,
           'Whether to release a claim is for a person to say.' AS reason,
           [{label: 'Waiting', value: say_names(list(requester))},
            {label: 'Last sign of life', value: say_time(max(last_life_at))},
            {label: 'To release', value: string_agg(release_fix, '; ' ORDER BY claimed_at)}] AS facts
    FROM tasks GROUP BY key, agent_id
),
-- A claimed row is in one of three states. Someone has sent a copy, and only deleting the row stops the double:
doubled_rows AS (
    SELECT key, 'notify' AS action,
           'A message to ' || agent || ' is about to be delivered twice: it was sent again while still claimed' AS title,
           'Delete the row' || coalesce(' before ' || say_time(CASE WHEN frees_at > sweep_now() THEN frees_at END), ' now')
               || ', or the fleet will deliver it too.' AS reason
    FROM rows_held WHERE copy IS NOT NULL
),
-- Its server is gone, and the fleet has until it is overdue to free it:
stuck_rows AS (
    SELECT key, CASE WHEN overdue THEN 'notify' ELSE 'wait' END AS action,
           'A message to ' || agent || ' is stuck: ' || say_briefly(owner_gone) AS title,
           'The fleet frees and delivers it by itself at about ' || say_time(frees_at)
               || '. A copy sent by hand would double it.' AS reason
    FROM rows_held WHERE copy IS NULL AND proven
),
-- Or its server is still running, and may only be slow.
slow_rows AS (
    SELECT key, 'notify' AS action,
           'A message to ' || agent || ' has been claimed for ' || say_span(sweep_now() - claimed_at)
               || ' and not sent' AS title,
           'The server that holds it may still be sending it, and only proven loss is re-sent.' AS reason
    FROM rows_held WHERE copy IS NULL AND NOT proven
),
claimed_rows AS (
    SELECT said.*, agent_id, proven, claimed_at AS since, greatest(claimed_at, owner_gone_at, copy.time) AS last_at,
           [{label: 'Waiting', value: sender},
            {label: 'Claimed', value: say_time(claimed_at)},
            {label: 'Due to be freed', value: say_time(frees_at)},
            {label: 'To delete the row', value: release_fix}] AS facts
    FROM (FROM doubled_rows UNION ALL FROM stuck_rows UNION ALL FROM slow_rows) said JOIN rows_held USING (key)
),
dead_sessions AS (
    SELECT key, agent_id, true AS proven, coalesce(owner_gone_at, min(sent_at)) AS since,
           greatest(owner_gone_at, max(sent_at)) AS last_at,
           'The session that holds ' || agent || ' is dead: ' || say_briefly(owner_gone) AS title,
           'Start the agent again. What is unread then arrives by itself, so nothing is sent meanwhile.' AS reason,
           [{label: 'Waiting', value: say_names(list(sender))},
            {label: 'Lock', value: ref || ', held by ' || owner},
            {label: 'To release', value: release_fix}] AS facts
    FROM locks JOIN behind_locks USING (key)
    GROUP BY key, agent_id, agent, ref, owner, owner_gone, owner_gone_at, release_fix
)
FROM idle_holders UNION ALL BY NAME FROM claimed_rows UNION ALL BY NAME FROM dead_sessions;

CREATE TABLE proofs AS
SELECT key, evidence, 'The claim' AS note FROM tasks
UNION ALL SELECT key, agent_evidence, 'Its holder is disabled' FROM tasks WHERE disabled_since IS NOT NULL
UNION ALL SELECT key, evidence, 'The claimed row' FROM rows_held
UNION ALL SELECT key, owner_evidence, 'The server started after the claim was made' FROM rows_held
UNION ALL SELECT key, copy, 'The same text, sent again' FROM rows_held
UNION ALL SELECT key, evidence, 'The lock' FROM locks
UNION ALL SELECT key, owner_evidence, 'Its owner died' FROM locks
UNION ALL SELECT key, evidence, CASE WHEN unread THEN 'Unread' ELSE 'Read, and never answered' END FROM behind_locks;
