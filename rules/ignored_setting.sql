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

[settings]
respawns = { default = 2, about = "How many starts of a disabled agent count" }
calm = { default = "1d", about = "How long without another before it resolves" }
*/

CREATE TABLE breaches AS
SELECT r.*, a.system AS own_system, a.evidence AS setting_evidence, s.respawns, s.calm, b.setting, agent_id || ' ' || b.setting AS key
FROM restarts r JOIN agents a USING (agent_id)
JOIN settings s USING (agent_id), (VALUES ('watchdog'), ('enabled')) b(setting)
WHERE CASE b.setting
    WHEN 'watchdog' THEN r.cause = 'watchdog' AND r.earliest >= a.watchdog_off_since
    ELSE r.came_back AND r.earliest >= a.disabled_since END;

CREATE TABLE findings AS
SELECT key, agent_id, true AS proven, min(earliest) AS since,
       CASE WHEN count(latest) = count(*) THEN max(latest) ELSE sweep_now() END AS last_at,
       CASE setting WHEN 'watchdog' THEN 'The watchdog restarted ' || any_value(agent) || ' '
            || counted(count(*), 'time') || ', though set not to'
                    ELSE any_value(agent) || ' is disabled, and was started ' || counted(count(*), 'time')
                        || ' all the same' END AS title,
       'The setting does not hold, so do not rely on it.' AS reason,
       [{label: 'To stop it', value: CASE WHEN setting = 'enabled' AND any_value(own_system) = 'pinkybot'
                                          THEN 'sweeper contain ' || say_word(any_value(agent)) || ' --act' END}] AS facts
FROM breaches GROUP BY key, agent_id, setting
HAVING (setting = 'watchdog' OR count(*) >= any_value(respawns)) AND last_at > sweep_now() - any_value(calm);

CREATE TABLE proofs AS
SELECT key, setting_evidence AS evidence, 'The setting' AS note FROM breaches
UNION ALL SELECT key, evidence, 'A restart in spite of it' FROM breaches;
