/*
id = "stalled_assignment"
severity = "critical"
meaning = """
An agent took in work, the turn that had it died, and nothing has taken the work up since. The sender may have had an
acknowledgement, and is waiting for a result that will not come. Or the turn ended with no answer, or while a subagent or a
background command was out whose result never came back: those are only suspected.
"""
look_alikes = [
  "A long turn: it is still open, and its transcript grows.",
  "A turn that a person interrupted, or that the agent ended by restarting its own context.",
  "A person's own prompt, after which they went on in the same session.",
  "A server that a turn left running, and a job that was stopped on purpose.",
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
waived_when_asked = ["grace"]  # an agent that asks is taking its work up again

[settings]
grace = { default = "2m", about = "How long the agent has to take the work up again by itself" }
prompt_grace = { default = "30m", about = "The same for a prompt that was put to the session itself, whose sender may be at the keyboard" }
resend_prompts = { default = false, about = "Whether such a prompt is re-sent as a message is" }
silence = { default = "30m", about = "How long an open turn may be silent before it is suspected" }
working_silence = { default = "4h", about = "The same for a turn whose CLI is seen to be working, as on a slow tool" }
instant_reply = { default = "1m", about = "A reply this soon may be only an acknowledgement" }
context_window = { default = "1h", about = "How long after such work a crash that wipes the context is suspected of losing it" }
limit_window = { default = "30m", about = "Rate-limit failures this close together, on several agents, are one incident" }
drop_window = { default = "1m", about = "The same for turns that a restart of their daemon or host cut off" }
*/

-- Work that a turn lost. Once reported it stays so while a repeat runs, and for the grace after that repeat dies.
CREATE TABLE cut_off AS
SELECT w.*, t.error, t.outcome, t.ended_at, t.restart_cause, s.resend_prompts,
       coalesce(first.last_at, w.lost_at) AS last_life_at,
       state <> 'lost' AS recovering, kind = 'result' AND w.source IS NULL AS is_job,
       kind <> 'message' AND w.source IS NULL AS typed
FROM work w JOIN settings s USING (agent_id)
LEFT JOIN turns t ON t.agent_id = w.agent_id AND t.turn_id = w.last_turn_id
LEFT JOIN turns first ON first.agent_id = w.agent_id AND first.turn_id = w.first_turn_id
WHERE awaited AND kind <> 'wake' AND loss IN ('died', 'silent', 'forgotten', 'empty', 'abandoned') AND stage <> 'blocked'
  AND ((state <> 'running' AND since <= sweep_now() - CASE WHEN typed THEN s.prompt_grace ELSE s.grace END)
       OR lost_at <= t.started_at - s.grace);

-- One cause, one incident: a dead turn, a run of failed turns, a restart, or a rate limit or a host's drop that hit
-- several agents.
CREATE TABLE failure_runs AS
SELECT agent_id, turn_id AS last_turn_id,
       first_value(turn_id) OVER (PARTITION BY agent_id, run ORDER BY started_at) AS first_failure
FROM (
    SELECT *, count(*) FILTER (outcome <> 'failed') OVER (PARTITION BY agent_id ORDER BY started_at) AS run FROM turns
    WHERE agent_id IN (SELECT agent_id FROM cut_off WHERE error IS NOT NULL)
) WHERE outcome = 'failed';

CREATE TABLE shared_causes AS
WITH hits AS (
    SELECT c.work_id, c.agent_id, a.fleet, CASE WHEN c.error = 'rate_limit' THEN 'limit' ELSE 'drop' END AS mishap,
           CASE mishap WHEN 'limit' THEN c.last_life_at ELSE c.ended_at END AS hit_at,
           hit_at - lag(hit_at) OVER (PARTITION BY a.fleet, mishap ORDER BY hit_at)
               > CASE mishap WHEN 'limit' THEN d.limit_window ELSE d.drop_window END AS opens
    FROM cut_off c JOIN agents a USING (agent_id), defaults d
    WHERE c.error = 'rate_limit' OR (c.restart_cause = 'daemon' AND c.ended_at IS NOT NULL)
),
waves AS (SELECT *, count(*) FILTER (opens) OVER (PARTITION BY fleet, mishap ORDER BY hit_at) AS wave FROM hits)
SELECT work_id, concat(mishap, ' ', fleet, ' ', min(hit_at) OVER in_wave) AS cause FROM waves
WINDOW in_wave AS (PARTITION BY fleet, mishap, wave)
QUALIFY count(DISTINCT agent_id) OVER in_wave > 1;

CREATE TABLE stalls AS
SELECT c.*,
       coalesce(l.cause, agent_id || ' ' || coalesce(
           CASE loss WHEN 'abandoned' THEN 'jobs' END, f.first_failure, first_turn_id, 'restart ' || lost_at))
           || CASE WHEN proven THEN '' WHEN failed THEN ' (in doubt)' ELSE ' (suspected)' END AS key
FROM cut_off c LEFT JOIN shared_causes l USING (work_id) LEFT JOIN failure_runs f USING (agent_id, last_turn_id);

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
       (state = 'lost' OR stage = 'resent') AND (NOT typed OR (resend_prompts AND NOT is_job)) AS owed
FROM stalls
UNION ALL
SELECT key, work_id, agent_id, q.text, q.sender, q.given_at,
       'it was queued behind a turn that never finished, and was never shown',
       proven AND (state = 'lost' OR stage = 'resent')
FROM queued_behind q JOIN work USING (work_id, agent_id);

CREATE TABLE findings AS
SELECT key, arg_min(agent_id, last_life_at) AS agent_id, bool_and(proven) AS proven, min(last_life_at) AS since,
       max(last_life_at) AS last_at, CASE WHEN bool_and(typed) THEN 'warning' END AS severity,
       CASE WHEN count(DISTINCT agent_id) > 1
                THEN CASE WHEN starts_with(key, 'limit') THEN 'A rate limit' ELSE 'A restart of their daemon' END
                     || ' cost ' || say_few(list(agent)) || ' ' || counted(count(*), 'message')
            ELSE any_value(agent) || CASE WHEN bool_and(proven) THEN ' lost ' ELSE ' may have lost ' END
                 || CASE WHEN bool_and(is_job) THEN counted(count(*), 'result')
                         WHEN count(*) FILTER (NOT is_job) > 1 THEN count(*) FILTER (NOT is_job) || ' messages'
                         WHEN bool_and(typed) THEN 'a prompt'
                         ELSE 'a message' END
                 || coalesce(' from ' || say_few(list(sender) FILTER (NOT is_job)), '')
                 || (SELECT coalesce(', with ' || nullif(count(*), 0) || ' more behind', '') FROM queued_behind q
                     WHERE q.key = stalls.key) || ': '
                 || say_briefly(arg_max(concat(note, ' at ' || say_time(until)), (NOT recovering, last_life_at))) END AS title,
       CASE WHEN bool_and(recovering) THEN 'wait' ELSE 'notify' END AS action,
       CASE WHEN bool_and(recovering) THEN 'The work is being delivered again. This resolves when that turn completes.'
            WHEN bool_and(loss = 'abandoned') THEN 'Ask the agent how that job went. Do not give it the whole work again.'
            WHEN bool_and(typed) THEN 'It came through no fleet, so it is for whoever gave it to give it again.'
            ELSE 'Nothing proves that the work is lost, and only proven loss is re-sent.' END AS reason,
       [{label: 'Waiting', value: (SELECT say_names(list(sender)) FROM items i WHERE i.key = stalls.key
                                    AND i.id NOT IN (SELECT work_id FROM cut_off WHERE is_job))},
        {label: 'Given', value: say_time(min(given_at))},
        {label: 'Last sign of the work', value: say_time(max(last_life_at))},
        {label: 'Doubt', value: say_names(list(doubt))},
        {label: 'Cause for doubt', value: arg_min(left(doubt_evidence.excerpt, 200), given_at)},
        {label: 'Queued behind it', value: (SELECT counted(nullif(count(*), 0), 'message') FROM queued_behind q
                                            WHERE q.key = stalls.key)}] AS facts
FROM stalls GROUP BY key;

CREATE TABLE proofs AS
WITH dead AS (
    SELECT key, agent_id, sender, first_turn_id AS turn_id FROM stalls WHERE loss NOT IN ('abandoned', 'empty')
    UNION  -- A repeat that is still running has lost nothing.
    SELECT key, agent_id, sender, last_turn_id FROM stalls WHERE state <> 'running' AND loss NOT IN ('abandoned', 'empty')
),
ends AS (SELECT key, sender, t.* FROM dead JOIN turns t USING (agent_id, turn_id))
SELECT key, evidence, CASE WHEN is_job THEN 'The agent started ' || sender ELSE sender || ' sent the work' END AS note
FROM stalls
UNION ALL SELECT key, d.evidence, 'The agent took it in' FROM stalls JOIN deliveries d ON d.message_id = work_id
UNION ALL SELECT key, last_evidence, CASE outcome WHEN 'failed' THEN 'The turn failed'
                                          ELSE 'The last row of the turn, which has no proper end' END FROM ends
UNION ALL SELECT key, seen_evidence, 'What became of its CLI' FROM ends
UNION ALL SELECT key, sequel_evidence, 'The agent went on without it' FROM ends WHERE outcome <> 'failed'
UNION ALL SELECT key, restart_evidence, 'The fleet restarted the session' FROM ends
UNION ALL SELECT key, state_evidence, CASE loss WHEN 'empty' THEN 'The end of the turn'
                                           WHEN 'abandoned' THEN 'The last that is known of the job'
                                           ELSE 'The fleet restarted the session' END
          FROM stalls WHERE last_turn_id IS NULL OR loss IN ('abandoned', 'empty')
UNION ALL SELECT key, p.evidence, 'An answer from the unfinished turn, which is no result'
          FROM ends t JOIN messages p ON p.sender_id = t.agent_id AND p.agent = t.sender
          WHERE p.sent_at BETWEEN t.started_at AND t.last_at + INTERVAL 1 SECOND
UNION ALL SELECT key, doubt_evidence, 'Cause for doubt: ' || doubt_note FROM stalls
UNION ALL SELECT key, evidence, 'Queued behind it, and never shown' FROM queued_behind;
