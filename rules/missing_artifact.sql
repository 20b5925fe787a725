/*
id = "missing_artifact"
severity = "critical"
meaning = """
A file, commit, message or row that an expectation names was not there at its deadline. The incident says where the
chain broke: the wake never fired, was never delivered, its turn died, or it completed and made nothing.
"""
look_alikes = [
  "A time from before sweeper first looked for it.",
  "A file that a later one overwrote before any sweep saw it.",
  "A folder, repository or database that cannot be read. That is blind_source.",
  "A miss that a later time's artifact has made up for (info).",
]
advice = """
If the turn completed, read its end: the agent may have stopped early, or written to another place. If the artifact is no longer wanted, close it with `sweeper done`.
"""
resolution = "The artifact came, or is no longer wanted."
needs = ["occurrences"]
absorbs = ["lost_wake", "instant_no_receipt_wake"]
follows_work = true

[settings]
note_for = { default = "1d", about = "How long a miss that was made up for is shown, as info" }
*/

-- The newest miss stands for the whole streak.
CREATE TABLE misses AS
SELECT w.*, o.name, o.artifact, o.due_at, stage = 'replaced' AS harmless,
       agent_id || '/' || name || CASE WHEN harmless THEN ' (harmless)' ELSE '' END AS key,
       count(*) OVER streak AS times, min(due_at) OVER streak AS began_at
FROM work w JOIN occurrences o USING (work_id, agent_id) JOIN settings s USING (agent_id)
WHERE state = 'lost' AND (NOT harmless OR due_at > sweep_now() - s.note_for)
WINDOW streak AS (PARTITION BY agent_id, name, stage = 'replaced')
QUALIFY given_at = max(given_at) OVER streak AND (awaited OR harmless);

-- Whether a wake is owed is for the rule that proves its loss to say.
CREATE TABLE causes AS
SELECT m.key, w.* FROM misses m JOIN occurrences o USING (agent_id, name) JOIN work w ON w.work_id = o.wake_id
WHERE NOT harmless AND w.awaited AND w.lost_at IS NOT NULL;

CREATE TABLE items AS
SELECT key, work_id AS id, kind, agent_id, text, sender, given_at AS "time", note FROM misses
UNION ALL SELECT key, work_id, kind, agent_id, text, sender, given_at, concat_ws('; ', note, doubt_note) FROM causes;

CREATE TABLE findings AS
SELECT key, agent_id, true AS proven, began_at AS since, due_at AS last_at, CASE WHEN harmless THEN 'info' END AS severity,
       agent || ' missed ' || CASE WHEN sender = name THEN name ELSE 'a deadline set by ' || sender END
           || ': ' || say_briefly(note) AS title,
       CASE WHEN harmless THEN 'none' ELSE 'notify' END AS action,
       CASE WHEN harmless THEN 'Nothing is owed.'
            ELSE 'It was due at ' || say_time(due_at) || '. This resolves when it comes.' END AS reason,
       [{label: 'Expected', value: artifact},
        {label: 'Due', value: say_time(due_at)},
        {label: 'Missed in a row', value: nullif(times, 1)::VARCHAR}] AS facts
FROM misses;

CREATE TABLE proofs AS
SELECT key, evidence, 'It was expected from then on' AS note FROM misses
UNION ALL SELECT key, state_evidence, 'The look after the deadline' FROM misses
UNION ALL SELECT key, t.last_evidence, 'The last of the turn'
          FROM misses m JOIN turns t ON t.agent_id = m.agent_id AND t.turn_id = m.last_turn_id
UNION ALL SELECT key, outcome_evidence, 'What the scheduler made of the wake' FROM causes JOIN wakes ON wake_id = work_id;
