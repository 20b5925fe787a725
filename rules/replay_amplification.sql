/*
id = "replay_amplification"
severity = "critical"
meaning = """
The same messages are delivered to an agent again and again, most often by a watchdog that kills a long turn, restarts
the session and replays its queue. The long turn never finishes, the queue grows, and each cycle burns tokens and sends
the same acknowledgements.
"""
look_alikes = [
  "The same text sent several times: each send is a message of its own.",
  "A fork or a compaction that repeats old prompts, and an inbox that is listed twice.",
  "One restart, or restarts that requeued nothing.",
  "A turn of over ten minutes that the watchdog notes and leaves alone.",
]
advice = """
Send the agent nothing: each message joins the queue that is replayed. Do not kill its pane, which the daemon would respawn.

To stop the loop, disable the agent and then stop it. Both are needed, and in PinkyBot `sweeper contain` does both. Before you enable it again, split the long work or raise the watchdog's limit.
"""
resolution = "The replays have ended: the agent was stopped, or has since worked undisturbed."
absorbs = ["stalled_assignment", "undelivered_message", "duplicate_delivery"]
blocks_sends = true

[display]
pictures = ["depths", "repeats"]
query = "restarts"
agent_state = "in a replay loop"
stop_label = "To stop it"
start_label = "To start it again"

[settings]
deliveries = { default = 3, about = "Deliveries of one message, within the window, that prove it" }
restarts = { default = 3, about = "Watchdog restarts in a row that requeued work, to prove it; one fewer is suspected" }
window = { default = "1h", about = "The span for those deliveries, the longest gap between those restarts, and the calm that ends it" }
*/

-- Each delivery of a message that came more than once. An inbox that is listed twice is no replay.
CREATE TABLE prompted AS
SELECT d.agent_id, message_id, d.turn_id, d.number, d.delivered_at, d.evidence
FROM deliveries d JOIN messages m USING (message_id)
WHERE d.via = 'prompt' AND m.deliveries > 1 AND m.purpose NOT IN ('sweeper', 'automatic');

-- 1. The sign in the transcripts: one message, delivered too often within the window.
CREATE TABLE bursts AS
WITH tallied AS (
    SELECT agent_id, message_id, delivered_at, s.deliveries AS needed,
           count(*) OVER (PARTITION BY message_id ORDER BY epoch(delivered_at)
                          RANGE BETWEEN epoch(s."window") PRECEDING AND CURRENT ROW) AS in_window
    FROM prompted JOIN settings s USING (agent_id)
)
SELECT agent_id, min(delivered_at) AS since, max(delivered_at) AS last_at, true AS proven
FROM tallied GROUP BY agent_id, message_id HAVING bool_or(in_window >= needed);

-- 2. The sign in the fleet's log: watchdog restarts in a row, each of which requeued work.
CREATE TABLE cycles AS
-- With the fleet's list of agents unreadable, an agent's transcripts pass for another's, and its loop is told there.
WITH told_elsewhere AS (
    SELECT m.agent_id FROM messages m JOIN agents a USING (agent_id)
    JOIN messages t ON t.sender = m.sender AND left(squash(t.body), 40) = left(squash(m.body), 40)
        AND t.sent_at BETWEEN m.sent_at - INTERVAL 2 SECONDS AND m.sent_at + INTERVAL 5 MINUTES
    WHERE NOT a.registered AND t.source IS NULL AND t.deliveries > 1 AND t.agent_id IN (SELECT agent_id FROM bursts)
),
-- A log line's time is known only between its anchors, which may be a whole window apart; hence the slack.
kills AS (
    SELECT agent_id, r.position, r.earliest, r.latest, r.requeued, r.depth, r.waited_s, r.evidence, s.restarts AS needed,
           requeued = 0 OR lag(requeued) OVER in_order = 0
               OR earliest - lag(earliest) OVER in_order > s."window" + INTERVAL 5 MINUTES AS opens
    FROM restarts r JOIN settings s USING (agent_id) WHERE cause = 'watchdog' AND agent_id NOT IN (FROM told_elsewhere)
    WINDOW in_order AS (PARTITION BY agent_id ORDER BY position)
),
runs AS (SELECT *, count(*) FILTER (opens) OVER (PARTITION BY agent_id ORDER BY position) AS run FROM kills)
-- A run that is one restart short of proof is kept, as a suspicion.
FROM runs WHERE requeued > 0 QUALIFY count(*) OVER (PARTITION BY agent_id, run) >= greatest(needed - 1, 1);

-- Signs of either kind that lie close together are one loop.
CREATE TABLE loops AS
WITH restart_runs AS (
    -- A restart with no anchor after it may have happened just now.
    SELECT agent_id, coalesce(min(earliest), min(latest), sweep_now()) AS since,
           CASE WHEN count(latest) = count(*) THEN max(latest) ELSE sweep_now() END AS last_at,
           count(*) >= any_value(needed) AS proven, run
    FROM cycles GROUP BY agent_id, run
),
signs AS (FROM bursts UNION ALL BY NAME FROM restart_runs),
spaced AS (
    SELECT signs.*, "window" AS calm, since - max(last_at) OVER (PARTITION BY agent_id
               ORDER BY since ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) > "window" AS opens
    FROM signs JOIN settings USING (agent_id)
),
numbered AS (SELECT *, count(*) FILTER (opens) OVER (PARTITION BY agent_id ORDER BY since) AS loop FROM spaced),
joined AS (
    SELECT agent_id, min(since) AS since, max(last_at) AS last_at, bool_or(proven) AS proven, list(run) AS runs,
           any_value(calm) AS calm
    FROM numbered GROUP BY agent_id, loop
),
endings AS (
    SELECT j.*, a.agent, a.system,
           last_at < sweep_now() - calm AS is_quiet,
           coalesce(a.hindrance IN ('stopped', 'disabled'), false) AS was_stopped,
           coalesce(a.last_completed_started_at > last_at, false) AS worked_since,
           a.transcripts_since IS NULL AND coalesce(a.last_active_at > last_at, false) AS active_with_no_transcript,
           EXISTS (FROM turns t WHERE t.agent_id = j.agent_id AND t.outcome = 'completed' AND t.ended_at >= j.last_at)
               AND a.busy IS FALSE AS finished_and_idle
    FROM joined j JOIN agents a USING (agent_id)
)
SELECT agent_id || ' ' || since AS key, agent_id, agent, since, last_at, proven, runs, calm,
       CASE WHEN system = 'pinkybot' THEN 'sweeper contain ' || say_word(agent) END AS command
FROM endings
-- Quiet alone does not end it: the agent may be dead.
WHERE NOT (is_quiet AND (was_stopped OR worked_since OR active_with_no_transcript OR finished_and_idle));

CREATE TABLE loop_cycles AS
SELECT l.key, c.* FROM loops l JOIN cycles c USING (agent_id) WHERE list_contains(l.runs, c.run);

-- The queue is still draining after the last sign of the loop, and its tail has been delivered too few times to be one.
CREATE TABLE replays AS
SELECT l.key, p.*, delivered_at - lag(delivered_at) OVER (PARTITION BY key, message_id ORDER BY delivered_at) AS gap
FROM loops l JOIN prompted p USING (agent_id)
WHERE p.delivered_at BETWEEN l.since AND CASE WHEN p.number > 1 THEN l.last_at + l.calm ELSE l.last_at END;

-- What the loop destroyed or holds up. The turn that is killed is abandoned, not replayed.
CREATE TABLE casualties AS
WITH unfinished AS (
    SELECT l.key, m.message_id, m.sender, m.sent_at, m.body, m.deaths, t.started_at, t.evidence AS turn_evidence,
           m.fate = 'died' AND t.ended_at >= l.since AND t.started_at <= l.last_at AS killed_in_it,
           m.fate = 'running' AS still_open,
           m.fate = 'unseen' AND m.sent_at >= l.since - INTERVAL 15 MINUTES
               AND m.handover IS DISTINCT FROM 'finished' AS queued_in_it
    FROM loops l JOIN messages m USING (agent_id)
    LEFT JOIN turns t ON t.agent_id = m.agent_id AND t.turn_id = m.last_turn_id
    WHERE m.fate IN ('died', 'running', 'unseen') AND m.purpose NOT IN ('sweeper', 'automatic')
)
FROM unfinished WHERE killed_in_it OR still_open OR queued_in_it;

-- None is owed: a re-send would join the queue that is replayed.
CREATE TABLE items AS
SELECT key, message_id AS id, m.body AS text, m.sender, m.sent_at AS "time",
       concat_ws('; ', CASE WHEN m.deliveries > 1 THEN 'delivered ' || m.deliveries || ' times' END,
                 CASE m.fate WHEN 'died' THEN 'its turn was killed, and it is unfinished'
                      WHEN 'running' THEN 'its turn is still open'
                      WHEN 'unseen' THEN 'not seen in a transcript' END) AS note
FROM (SELECT key, message_id FROM replays UNION SELECT key, message_id FROM casualties)
JOIN messages m USING (message_id);

CREATE TABLE findings AS
WITH by_restart AS (
    SELECT key, count(*) AS restarts, string_agg(depth::VARCHAR, ', ' ORDER BY position) AS depths,
           median(waited_s) AS waited_s
    FROM loop_cycles GROUP BY key
),
by_replay AS (
    SELECT key, max(number) AS most, median(epoch(gap)) AS gap_s, max(delivered_at) AS replayed_at
    FROM replays GROUP BY key
),
-- A message's first delivery would have cost its tokens anyway.
burnt AS (
    SELECT key, sum(tokens)::BIGINT AS tokens
    FROM (SELECT DISTINCT key, agent_id, turn_id FROM replays WHERE number > 1) JOIN turns USING (agent_id, turn_id)
    GROUP BY key
),
-- The agent answers each replay afresh, so the same text goes to the same sender.
acks AS (
    SELECT key, sum(n - 1)::BIGINT AS duplicates FROM (
        SELECT key, count(*) AS n FROM loops l JOIN messages m ON m.sender_id = l.agent_id
        WHERE m.sent_at BETWEEN l.since AND l.last_at + INTERVAL 5 MINUTES GROUP BY key, m.agent_id, m.body
    ) GROUP BY key
),
-- The first work to be killed is most often the long job that has to be split.
trigger AS (
    SELECT key, arg_min(sender || ' at ' || say_time(sent_at) || ': ' || left(body, 120), started_at) AS work
    FROM casualties WHERE deaths > 0 GROUP BY key
)
SELECT key, agent_id, proven, since, greatest(last_at, replayed_at) AS last_at,
       agent || CASE WHEN proven THEN ' is in a replay loop: ' ELSE ' may be entering a replay loop: ' END || coalesce(
           'the watchdog has restarted it ' || restarts || ' times'
               || coalesce(', every ' || round(coalesce(gap_s, waited_s))::BIGINT || ' s', ' in a row'),
           'its messages were delivered up to ' || most || ' times') AS title,
       CASE WHEN proven THEN 'contain' ELSE 'notify' END AS action,
       CASE WHEN proven THEN 'Disable the agent and then stop it. Anything sent to it now would be replayed too. '
                             || 'Split the long work before you start it again.'
            ELSE 'One more restart proves it. Nothing is sent to the agent meanwhile.' END AS reason,
       [{label: 'To stop it', value: CASE WHEN proven THEN command || ' --act' END},
        {label: 'Period', value: round(coalesce(gap_s, waited_s))::BIGINT || ' s'},
        {label: 'Queue depth at each restart', value: depths},
        {label: 'Duplicate acks', value: nullif(duplicates, 0)::VARCHAR},
        {label: 'Tokens burnt by replays', value: format('{:,}', tokens)},
        {label: 'Began with the work from', value: work},
        {label: 'To start it again', value: CASE WHEN proven THEN command || ' --undo --act' END}] AS facts
FROM loops LEFT JOIN by_restart USING (key) LEFT JOIN by_replay USING (key) LEFT JOIN burnt USING (key)
LEFT JOIN acks USING (key) LEFT JOIN trigger USING (key);

CREATE TABLE proofs AS
SELECT key, evidence, 'The watchdog restarted it and requeued ' || counted(requeued, 'turn') AS note FROM loop_cycles
UNION ALL SELECT key, evidence, 'Delivery ' || number || ' of this message' FROM replays
UNION ALL SELECT key, turn_evidence, 'A turn that did not finish' FROM casualties;
