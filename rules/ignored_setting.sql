/*
id = "ignored_setting"
severity = "warning"
meaning = """
The fleet does what an agent's settings forbid: the watchdog restarts an agent that has it switched off, or a disabled
agent keeps being started. Whoever changed that setting believes that it holds.
"""
look_alikes = [
  "Restarts from before the setting was changed, which are often why it was changed.",
  "A disabled agent whose last session is still running: disabling ends none.",
]
advice = """
Some PinkyBot versions have a watchdog for turns in flight that does not read `watchdog_config`. Upgrade, or keep this agent's turns under its limit.

A disabled agent stays down only once it has also been stopped, as `sweeper contain` does. Killing its pane makes the daemon start it again.
"""
resolution = "The setting has been obeyed for a while, or was changed back."
needs = ["restarts"]

[display]
pictures = ["depths"]
query = "restarts"
stop_label = "To stop it"

[settings]
respawns = { default = 2, about = "How many starts of a disabled agent count" }
calm = { default = "1d", about = "How long without another before it resolves" }
*/

-- Restarts from before a setting was changed do not count: they are often why it was changed.
CREATE TABLE breaches AS
WITH unwanted_kills AS (
    SELECT agent_id, r.earliest, r.latest, r.evidence, r.agent, 'watchdog' AS setting
    FROM restarts r JOIN agents a USING (agent_id) WHERE r.cause = 'watchdog' AND r.earliest >= a.watchdog_off_since
),
unwanted_starts AS (
    SELECT agent_id, r.earliest, r.latest, r.evidence, r.agent, 'enabled' AS setting
    FROM restarts r JOIN agents a USING (agent_id) WHERE r.came_back AND r.earliest >= a.disabled_since
)
SELECT agent_id || ' ' || setting AS key, b.*, a.system, a.evidence AS setting_evidence, s.respawns, s.calm
FROM (FROM unwanted_kills UNION ALL FROM unwanted_starts) b JOIN agents a USING (agent_id) JOIN settings s USING (agent_id);

CREATE TABLE findings AS
WITH recent AS (
    -- A restart with no anchor after it may have happened just now.
    SELECT key, agent_id, setting, system, respawns, any_value(agent) AS agent, count(*) AS times, min(earliest) AS since,
           CASE WHEN count(latest) = count(*) THEN max(latest) ELSE sweep_now() END AS last_at
    FROM breaches GROUP BY key, agent_id, setting, system, respawns
    HAVING last_at > sweep_now() - any_value(calm)
)
SELECT key, agent_id, true AS proven, since, last_at,
       CASE setting
           WHEN 'watchdog' THEN 'The watchdog restarted ' || agent || ' ' || counted(times, 'time') || ', though set not to'
           ELSE agent || ' is disabled, and was started ' || counted(times, 'time') || ' all the same' END AS title,
       'The setting does not hold, so do not rely on it.' AS reason,
       [{label: 'To stop it', value: CASE WHEN setting = 'enabled' AND system = 'pinkybot'
                                          THEN 'sweeper contain ' || say_word(agent) || ' --act' END}] AS facts
FROM recent WHERE setting = 'watchdog' OR times >= respawns;

CREATE TABLE proofs AS
SELECT key, setting_evidence AS evidence, 'The setting' AS note FROM breaches
UNION ALL SELECT key, evidence, 'A restart in spite of it' FROM breaches;
