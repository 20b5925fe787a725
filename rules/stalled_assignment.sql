/*
id = "stalled_assignment"
severity = "critical"
meaning = """
An agent took in work, the turn that had it died, and nothing has taken the work up since. The sender may have had an
acknowledgement, and is waiting for a result that will not come.
"""
look_alikes = [
  "A long turn: it is still open, and its transcript grows.",
  "A turn that a person interrupted, or that the agent ended by restarting its own context.",
  "A person's own prompt, after which they went on in the same session.",
  "A message that needs no answer, in a turn that completed.",
  "A newer session beside a turn that is waiting on a slow tool or a dialog. That is why it is only a suspicion.",
]
advice = """
If it is only suspected, look at the agent's session first: it may be waiting at a dialog or on a slow tool.

If the work is still wanted and sweeper may not send it, ask the sender to send it again. A completed turn with the same text, or with a reply to the original, resolves this.
"""
resolution = "The work was done or withdrawn."
absorbs = ["undelivered_message"]
follows_work = true

[settings]
grace = { default = "2m", about = "How long the agent has to take the work up again by itself" }
silence = { default = "30m", about = "How long an open turn may be silent before it is suspected" }
working_silence = { default = "4h", about = "The same for a turn whose CLI is seen to be working, as on a slow tool" }
instant_reply = { default = "1m", about = "A reply this soon may be only an acknowledgement" }
context_window = { default = "1h", about = "How long after such work a crash that wipes the context is suspected of losing it" }
limit_window = { default = "30m", about = "Rate-limit failures this close together, on several agents, are one incident" }
*/

-- Work that a turn lost. Once reported it stays so while a repeat runs, and for the grace after that repeat dies.
CREATE TABLE cut_off AS
SELECT w.*, t.error, t.outcome, t.ended_at, coalesce(first.last_at, w.lost_at) AS last_life_at,
       state <> 'lost' AS recovering
FROM work w JOIN settings s USING (agent_id)
LEFT JOIN turns t ON t.agent_id = w.agent_id AND t.turn_id = w.last_turn_id
LEFT JOIN turns first ON first.agent_id = w.agent_id AND first.turn_id = w.first_turn_id
WHERE awaited AND kind <> 'wake' AND loss IN ('died', 'silent', 'forgotten', 'empty') AND stage <> 'blocked'
  AND work_id IN (SELECT message_id FROM messages)
  AND ((state <> 'running' AND since <= sweep_now() - s.grace) OR lost_at <= t.started_at - s.grace);

-- One cause, one incident: a dead turn, a run of failed turns, a restart, or a rate limit that hit several agents.
CREATE TABLE failure_runs AS
SELECT agent_id, turn_id AS last_turn_id,
       first_value(turn_id) OVER (PARTITION BY agent_id, run ORDER BY started_at) AS first_failure
FROM (
    SELECT *, count(*) FILTER (outcome <> 'failed') OVER (PARTITION BY agent_id ORDER BY started_at) AS run FROM turns
    WHERE agent_id IN (SELECT agent_id FROM cut_off WHERE error IS NOT NULL)
) WHERE outcome = 'failed';

CREATE TABLE shared_limits AS
WITH hits AS (
    SELECT c.work_id, c.agent_id, c.last_life_at, a.fleet,
           last_life_at - lag(last_life_at) OVER (PARTITION BY a.fleet ORDER BY last_life_at) > d.limit_window AS opens
    FROM cut_off c JOIN agents a USING (agent_id), defaults d WHERE c.error = 'rate_limit'
),
waves AS (SELECT *, count(*) FILTER (opens) OVER (PARTITION BY fleet ORDER BY last_life_at) AS wave FROM hits)
SELECT work_id, concat('limit ', fleet, ' ', min(last_life_at) OVER in_wave) AS cause FROM waves
WINDOW in_wave AS (PARTITION BY fleet, wave)
QUALIFY count(DISTINCT agent_id) OVER in_wave > 1;

CREATE TABLE stalls AS
SELECT c.*,
       coalesce(l.cause, agent_id || ' ' || coalesce(f.first_failure, first_turn_id, 'restart ' || lost_at))
           || CASE WHEN proven THEN '' WHEN failed THEN ' (in doubt)' ELSE ' (suspected)' END AS key
FROM cut_off c LEFT JOIN shared_limits l USING (work_id) LEFT JOIN failure_runs f USING (agent_id, last_turn_id);

-- One that is being re-sent with the stalled work stays a part of this incident.
CREATE TABLE queued_behind AS
SELECT min(s.key) AS key, w.work_id, w.agent_id, w.sender, w.text, w.given_at,
       coalesce(m.queue_evidence, m.evidence) AS evidence
FROM stalls s JOIN work w USING (agent_id) JOIN messages m ON m.message_id = w.work_id
WHERE w.awaited AND w.work_id NOT IN (SELECT work_id FROM stalls)
  AND (w.behind = s.work_id OR (w.loss = 'undelivered' AND w.last_turn_id = s.last_turn_id))
  -- Work that is plainly lost does not wait for the answer to a question about other work.
  AND (s.proven OR NOT w.proven OR m.held IS NOT NULL)
GROUP BY ALL;

CREATE TABLE items AS
SELECT key, work_id AS id, agent_id, text, sender, given_at AS "time", concat_ws('; ', note, doubt_note) AS note,
       state = 'lost' OR stage = 'resent' AS owed
FROM stalls
UNION ALL
SELECT key, work_id, agent_id, q.text, q.sender, q.given_at,
       'it was queued behind a turn that never finished, and was never shown',
       proven AND (state = 'lost' OR stage = 'resent')
FROM queued_behind q JOIN work USING (work_id, agent_id);

CREATE TABLE findings AS
SELECT key, arg_min(agent_id, last_life_at) AS agent_id, bool_and(proven) AS proven, min(last_life_at) AS since,
       max(last_life_at) AS last_at,
       CASE WHEN count(DISTINCT agent_id) > 1
                THEN 'A rate limit cost ' || say_names(list(agent)) || ' ' || counted(count(*), 'message')
            ELSE any_value(agent) || CASE WHEN bool_and(proven) THEN ' lost ' ELSE ' may have lost ' END
                 || CASE WHEN count(*) = 1 THEN 'a message' ELSE count(*) || ' messages' END
                 || ' from ' || say_names(list(sender)) || ': '
                 || arg_max(concat(note, ' at ' || say_time(until)), last_life_at) END AS title,
       CASE WHEN bool_and(recovering) THEN 'wait' ELSE 'notify' END AS action,
       CASE WHEN bool_and(recovering) THEN 'The work is being delivered again. This resolves when that turn completes.'
            ELSE 'Nothing proves that the work is lost, and only proven loss is re-sent.' END AS reason,
       [{label: 'Waiting', value: (SELECT say_names(list(sender)) FROM items i WHERE i.key = stalls.key)},
        {label: 'Asked', value: say_time(min(given_at))},
        {label: 'Last sign of the work', value: say_time(max(last_life_at))},
        {label: 'Doubt', value: say_names(list(doubt))},
        {label: 'Queued behind it', value: (SELECT counted(nullif(count(*), 0), 'message') FROM queued_behind q
                                            WHERE q.key = stalls.key)}] AS facts
FROM stalls GROUP BY key;

CREATE TABLE proofs AS
WITH dead AS (
    SELECT key, agent_id, sender, first_turn_id AS turn_id FROM stalls
    UNION  -- A repeat that is still running has lost nothing.
    SELECT key, agent_id, sender, last_turn_id FROM stalls WHERE state <> 'running'
),
ends AS (SELECT key, sender, t.* FROM dead JOIN turns t USING (agent_id, turn_id))
SELECT key, evidence, sender || ' sent the work' AS note FROM stalls
UNION ALL SELECT key, d.evidence, 'The agent took it in' FROM stalls JOIN deliveries d ON d.message_id = work_id
UNION ALL SELECT key, last_evidence, CASE outcome WHEN 'failed' THEN 'The turn failed'
                                          ELSE 'The last row of the turn, which has no proper end' END FROM ends
UNION ALL SELECT key, seen_evidence, 'What became of its CLI' FROM ends
UNION ALL SELECT key, sequel_evidence, 'The agent went on without it' FROM ends WHERE outcome <> 'failed'
UNION ALL SELECT key, restart_evidence, 'The fleet restarted the session' FROM ends
UNION ALL SELECT key, state_evidence, CASE loss WHEN 'empty' THEN 'The end of the turn'
                                           ELSE 'The fleet restarted the session' END
          FROM stalls WHERE last_turn_id IS NULL
UNION ALL SELECT key, p.evidence, 'An answer from the unfinished turn, which is no result'
          FROM ends t JOIN messages p ON p.sender_id = t.agent_id AND p.agent = t.sender
          WHERE p.sent_at BETWEEN t.started_at AND t.last_at + INTERVAL 1 SECOND
UNION ALL SELECT key, doubt_evidence, 'Cause for doubt: ' || doubt_note FROM stalls
UNION ALL SELECT key, evidence, 'Queued behind it, and never shown' FROM queued_behind;
