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
WITH lost AS (
    -- Wakes are left to lost_wake, and a turn that waits at a dialog to blocked_on_human.
    SELECT *, state <> 'lost' AS recovering,
           kind = 'result' AND source IS NULL AS is_job,  -- what a subagent or a background command owes
           kind <> 'message' AND source IS NULL AS typed  -- it came through no fleet
    FROM work
    WHERE awaited AND kind <> 'wake' AND loss IN ('died', 'silent', 'forgotten', 'empty', 'abandoned')
      AND stage <> 'blocked'
)
SELECT w.*, t.error, t.ended_at, t.restart_cause, s.resend_prompts, coalesce(first.last_at, w.lost_at) AS last_life_at
FROM lost w JOIN settings s USING (agent_id)
LEFT JOIN turns t ON t.agent_id = w.agent_id AND t.turn_id = w.last_turn_id
LEFT JOIN turns first ON first.agent_id = w.agent_id AND first.turn_id = w.first_turn_id
WHERE (state <> 'running' AND since <= sweep_now() - CASE WHEN typed THEN s.prompt_grace ELSE s.grace END)
   OR lost_at <= t.started_at - s.grace;

-- One cause, one incident: a rate limit or a host's drop that hit several agents, an agent's abandoned jobs, a run of
-- failed turns, a dead turn, or a restart.
CREATE TABLE stalls AS
WITH rate_limits AS (
    SELECT work_id, agent_id, 'limit' AS mishap, last_life_at AS hit_at, limit_window AS reach
    FROM cut_off, defaults WHERE error = 'rate_limit'
),
drops AS (
    SELECT work_id, agent_id, 'drop' AS mishap, ended_at AS hit_at, drop_window AS reach
    FROM cut_off, defaults
    WHERE restart_cause = 'daemon' AND ended_at IS NOT NULL AND error IS DISTINCT FROM 'rate_limit'
),
-- Hits that follow each other closely, in one fleet, are one wave.
hits AS (
    SELECT h.*, a.fleet, hit_at - lag(hit_at) OVER (PARTITION BY a.fleet, mishap ORDER BY hit_at) > reach AS opens
    FROM (FROM rate_limits UNION ALL FROM drops) h JOIN agents a USING (agent_id)
),
waves AS (SELECT *, count(*) FILTER (opens) OVER (PARTITION BY fleet, mishap ORDER BY hit_at) AS wave FROM hits),
shared_causes AS (
    SELECT work_id, concat(mishap, ' ', fleet, ' ', min(hit_at) OVER in_wave) AS cause FROM waves
    WINDOW in_wave AS (PARTITION BY fleet, mishap, wave)
    QUALIFY count(DISTINCT agent_id) OVER in_wave > 1
),
-- An expired login fails every turn until it is mended. Any turn that does not fail ends the run.
runs AS (
    SELECT agent_id, turn_id, started_at, outcome,
           count(*) FILTER (outcome <> 'failed') OVER (PARTITION BY agent_id ORDER BY started_at) AS run
    FROM turns WHERE agent_id IN (SELECT agent_id FROM cut_off WHERE error IS NOT NULL)
),
failure_runs AS (
    SELECT agent_id, turn_id AS last_turn_id,
           first_value(turn_id) OVER (PARTITION BY agent_id, run ORDER BY started_at) AS first_failure
    FROM runs WHERE outcome = 'failed'
)
-- What is proven is kept apart from what is not, which would hold its re-send back.
SELECT c.*,
       coalesce(l.cause, agent_id || ' ' || coalesce(
           CASE loss WHEN 'abandoned' THEN 'jobs' END, f.first_failure, first_turn_id, 'restart ' || lost_at))
           || CASE WHEN proven THEN '' WHEN failed THEN ' (in doubt)' ELSE ' (suspected)' END AS key
FROM cut_off c LEFT JOIN shared_causes l USING (work_id) LEFT JOIN failure_runs f USING (agent_id, last_turn_id);

-- Messages that waited for the dead turn. One that is being re-sent with the stalled work stays a part of this incident.
CREATE TABLE queued_behind AS
SELECT min(s.key) AS key, w.work_id, w.agent_id, w.sender, w.text, w.given_at,
       w.proven AND (w.state = 'lost' OR w.stage = 'resent') AS owed, coalesce(m.queue_evidence, m.evidence) AS evidence
FROM stalls s JOIN work w USING (agent_id) JOIN messages m ON m.message_id = w.work_id
WHERE w.awaited AND w.work_id NOT IN (SELECT work_id FROM stalls)
  AND (w.behind = s.work_id OR (w.loss = 'undelivered' AND w.last_turn_id = s.last_turn_id))
  -- Work that is plainly lost does not wait for the answer to a question about other work.
  AND (s.proven OR NOT w.proven OR m.held IS NOT NULL)
GROUP BY ALL;

-- A job's result cannot be sent again, and a typed prompt is only if the settings say so.
CREATE TABLE items AS
SELECT key, work_id AS id, agent_id, text, sender, given_at AS "time", concat_ws('; ', note, doubt_note) AS note,
       (state = 'lost' OR stage = 'resent') AND (NOT typed OR (resend_prompts AND NOT is_job)) AS owed
FROM stalls
UNION ALL
SELECT key, work_id, agent_id, text, sender, given_at,
       'it was queued behind a turn that never finished, and was never shown', owed
FROM queued_behind;

CREATE TABLE findings AS
WITH causes AS (
    SELECT key, arg_min(agent_id, last_life_at) AS agent_id, list(DISTINCT agent) AS agents,
           count(DISTINCT agent_id) > 1 AS is_shared, count(*) AS pieces, count(*) FILTER (NOT is_job) AS messages,
           list(sender) FILTER (NOT is_job) AS senders, bool_and(proven) AS proven, bool_and(typed) AS typed,
           bool_and(recovering) AS recovering, bool_and(loss = 'abandoned') AS abandoned,
           min(given_at) AS given_at, min(last_life_at) AS since, max(last_life_at) AS last_at, list(doubt) AS doubts,
           arg_min(left(doubt_evidence.excerpt, 200), given_at) AS cause_for_doubt,
           -- The note of work that is being delivered again tells of that, and not of the cause.
           arg_max(concat(note, ' at ' || say_time(until)), (NOT recovering, last_life_at)) AS how
    FROM stalls GROUP BY key
),
queues AS (SELECT key, count(*) AS behind FROM queued_behind GROUP BY key),
-- The sender of a job's result is the job, which waits for nothing.
waiting AS (
    SELECT key, list(sender) AS waiters FROM items WHERE id NOT IN (SELECT work_id FROM stalls WHERE is_job) GROUP BY key
),
worded AS (
    SELECT *,
           CASE WHEN starts_with(key, 'limit') THEN 'A rate limit' ELSE 'A restart of their daemon' END
               || ' cost ' || say_few(agents) || ' ' || counted(pieces, 'message') AS title_for_several,
           CASE WHEN messages = 0 THEN counted(pieces, 'result') WHEN messages > 1 THEN messages || ' messages'
                WHEN typed THEN 'a prompt' ELSE 'a message' END AS what,
           agents[1] || CASE WHEN proven THEN ' lost ' ELSE ' may have lost ' END || what
               || coalesce(' from ' || say_few(senders), '') || coalesce(', with ' || behind || ' more behind', '')
               || ': ' || say_briefly(how) AS title_for_one,
           -- Why nothing is re-sent. The first that applies is given.
           CASE WHEN recovering THEN 'The work is being delivered again. This resolves when that turn completes.'
           END AS if_recovering,
           CASE WHEN abandoned THEN 'Ask the agent how that job went. Do not give it the whole work again.'
           END AS if_abandoned,
           CASE WHEN typed THEN 'It came through no fleet, so it is for whoever gave it to give it again.' END AS if_typed
    FROM causes LEFT JOIN queues USING (key) LEFT JOIN waiting USING (key)
)
SELECT key, agent_id, proven, since, last_at, CASE WHEN typed THEN 'warning' END AS severity,
       CASE WHEN is_shared THEN title_for_several ELSE title_for_one END AS title,
       CASE WHEN recovering THEN 'wait' ELSE 'notify' END AS action,
       coalesce(if_recovering, if_abandoned, if_typed,
                'Nothing proves that the work is lost, and only proven loss is re-sent.') AS reason,
       [{label: 'Waiting', value: say_names(waiters)},
        {label: 'Given', value: say_time(given_at)},
        {label: 'Last sign of the work', value: say_time(last_at)},
        {label: 'Doubt', value: say_names(doubts)},
        {label: 'Cause for doubt', value: cause_for_doubt},
        {label: 'Queued behind it', value: counted(behind, 'message')}] AS facts
FROM worded;

CREATE TABLE proofs AS
WITH dead AS (
    SELECT key, agent_id, sender, first_turn_id AS turn_id FROM stalls WHERE loss NOT IN ('abandoned', 'empty')
    UNION  -- A repeat that is still running has lost nothing.
    SELECT key, agent_id, sender, last_turn_id FROM stalls WHERE state <> 'running' AND loss NOT IN ('abandoned', 'empty')
),
ends AS (SELECT key, sender, t.* FROM dead JOIN turns t USING (agent_id, turn_id))
-- How the work reached the agent.
SELECT key, evidence, CASE WHEN is_job THEN 'The agent started ' || sender ELSE sender || ' sent the work' END AS note
FROM stalls
UNION ALL SELECT key, d.evidence, 'The agent took it in' FROM stalls JOIN deliveries d ON d.message_id = work_id
-- How its turn ended.
UNION ALL SELECT key, last_evidence, CASE outcome WHEN 'failed' THEN 'The turn failed'
                                          ELSE 'The last row of the turn, which has no proper end' END FROM ends
UNION ALL SELECT key, seen_evidence, 'What became of its CLI' FROM ends
UNION ALL SELECT key, sequel_evidence, 'The agent went on without it' FROM ends WHERE outcome <> 'failed'
UNION ALL SELECT key, restart_evidence, 'The fleet restarted the session' FROM ends
-- Or how it was lost, where no turn died.
UNION ALL SELECT key, state_evidence, CASE loss WHEN 'empty' THEN 'The end of the turn'
                                           WHEN 'abandoned' THEN 'The last that is known of the job'
                                           ELSE 'The fleet restarted the session' END
          FROM stalls WHERE last_turn_id IS NULL OR loss IN ('abandoned', 'empty')
-- What else a person needs to judge it.
UNION ALL SELECT key, p.evidence, 'An answer from the unfinished turn, which is no result'
          FROM ends t JOIN messages p ON p.sender_id = t.agent_id AND p.agent = t.sender
          WHERE p.sent_at BETWEEN t.started_at AND t.last_at + INTERVAL 1 SECOND
UNION ALL SELECT key, doubt_evidence, 'Cause for doubt: ' || doubt_note FROM stalls
UNION ALL SELECT key, evidence, 'Queued behind it, and never shown' FROM queued_behind;
