/*
id = "bridge_down"
severity = "critical"
meaning = """
The bridge that carries an agent's messages into its session has stopped, or stops each time it is restarted, and has
delivered nothing since. It has a live process and a fresh log most of the time, so the fleet reports it as alive.
"""
look_alikes = [
  "Failures that were followed by a started turn, or by one restart that went well.",
  "The same words in the agent's own text, which goes to the same log.",
  "An idle bridge, which only arms itself again and again.",
  "A session that someone closed, with nothing waiting for it. That is only noted.",
  "The log of a bridge whose work a daemon has taken over.",
  "A lock that is weeks old, or whose owner is dead: neither stops a bridge.",
]
advice = """
Send nothing: the unread messages arrive by themselves once the bridge works, so a copy would double them.

The fix and its risk are given with the incident. sweeper never deletes a lock: that can let two sessions serve one role.
"""
resolution = "The bridge has started a turn, or has not failed for a while and has nothing unread."
needs = ["bridges"]
absorbs = ["undelivered_message", "stalled_assignment", "orphaned_claim"]
blocks_sends = true

[display]
query = "bridges"

[settings]
calm = { default = "10m", about = "How long without a failure, and with nothing unread, ends it" }
grace = { default = "2m", about = "How long a message may wait behind a bridge whose last failure is older than that" }
*/

CREATE TABLE backlog AS
SELECT m.* FROM messages m JOIN bridges b USING (agent_id)
WHERE b.fault <> 'doubled' AND m.purpose <> 'automatic'
  AND (m.unread OR (b.fault IN ('refused', 'server_gone') AND m.handover = 'dropped' AND m.fate = 'unseen'));

-- With no time for its last failure and nothing waiting, it may be what a session left behind weeks ago.
CREATE TABLE down AS
WITH waiting AS (SELECT agent_id, count(*) AS backlog, min(sent_at) AS oldest_at, max(sent_at) AS newest_at
                 FROM backlog GROUP BY ALL)
SELECT b.*, backlog, oldest_at, newest_at
FROM bridges b JOIN agents a USING (agent_id) JOIN settings s USING (agent_id) LEFT JOIN waiting USING (agent_id)
WHERE fault IS NOT NULL AND a.registered
  AND (fault = 'doubled' OR oldest_at <= sweep_now() - s.grace OR failed_at > sweep_now() - s.calm);

CREATE TABLE items AS
SELECT agent_id AS key, message_id AS id, body AS text, sender, sent_at AS "time",
       CASE WHEN unread THEN 'it is unread behind the bridge' ELSE handover_note END AS note
FROM backlog;

CREATE TABLE findings AS
SELECT agent_id AS key, agent_id, true AS proven,
       CASE WHEN backlog IS NOT NULL THEN NULL
            WHEN fault = 'server_gone' AND stops = 1 THEN 'info'  -- as when a person closes the session
            ELSE 'warning' END AS severity,
       coalesce(least(since, oldest_at), failed_at) AS since, greatest(failed_at, newest_at) AS last_at,
       CASE WHEN fault = 'doubled' THEN agent || ' has a bridge too many: '
            ELSE 'The bridge of ' || agent || CASE WHEN stops > 1 THEN ' keeps stopping' ELSE ' has stopped' END || ': ' END
           || say_briefly(cause) AS title,
       'sweeper neither deletes a lock nor restarts a bridge.'
           || CASE WHEN backlog > 0 THEN ' Once it works, what is unread arrives by itself.' ELSE '' END AS reason,
       [{label: 'Cause', value: nullif(cause, say_briefly(cause))},
        {label: 'Waiting', value: (SELECT say_names(list(sender)) FROM backlog m WHERE m.agent_id = down.agent_id)},
        {label: 'Stops since it last worked', value: stops::VARCHAR},
        {label: 'To mend it', value: fix},
        {label: 'Risk of that', value: risk}] AS facts
FROM down;

CREATE TABLE proofs AS
SELECT agent_id AS key, cause_evidence AS evidence, 'The cause' AS note FROM down
UNION ALL SELECT agent_id, first_evidence, 'The first sign' FROM down
UNION ALL SELECT agent_id, evidence, 'The latest sign' FROM down
UNION ALL SELECT agent_id, evidence, 'Waiting behind the bridge' FROM backlog;
