-- Who is in which team.
-- only if: FROM signs_of_mail

CREATE TABLE team_files AS
SELECT string_split(name, '/') AS parts, parts[2] AS team, regexp_replace(parts[-1], '\.json$', '') AS item,
       CASE WHEN parts[1] = 'tasks' THEN 'task' WHEN len(parts) = 4 THEN 'inbox' ELSE 'config' END AS kind,
       try_cast(text AS JSON) AS content, length(text) AS size, place, modified_at, seen_at, version, gone,
       version = max(version) OVER (PARTITION BY name) AS current
FROM raw_teams_history;

-- A roster lists who is there now, so every version of it counts.
CREATE TABLE rostered AS
SELECT team, member ->> 'name' AS name, bool_or(current) AS listed,
       bool_or((member ->> 'agentId') = (content ->> 'leadAgentId')) AS leads,
       list(DISTINCT content ->> 'leadSessionId') AS lead_sessions, any_value(member ->> 'cwd') AS cwd
FROM (SELECT *, unnest(json_extract(content, '$.members[*]')) AS member FROM team_files WHERE kind = 'config')
GROUP BY ALL;

-- Without a team of its own making, a session leads one that is named after it.
CREATE MACRO own_team(session_id) AS 'session-' || left(session_id, 8);

CREATE TABLE seats AS
WITH labels AS (
    SELECT file_id, arg_max(team, position) AS team, arg_max(member, position) AS member FROM raw_rows
    WHERE team IS NOT NULL OR (member IS NOT NULL AND is_mail(text)) GROUP BY file_id
),
metas AS (SELECT stem(name) AS session_id, try_cast(text AS JSON) AS meta FROM raw_subagents WHERE contains(text, 'teamName')),
teammates AS (
    SELECT session_id, c.last_parent AS runs_in,
           coalesce(meta ->> 'name', l.member, nullif(regexp_extract(session_id, '^agent-a(.+)-[0-9a-f]{16}$', 1), ''),
                    session_id) AS name,
           coalesce(meta ->> 'teamName', l.team, own_team(c.parent_session),
                    (SELECT max(team) FROM rostered r WHERE r.name = l.member AND r.cwd = f.cwd), 'team') AS team
    FROM session_files f LEFT JOIN labels l USING (file_id) LEFT JOIN child_files c USING (file_id)
    LEFT JOIN metas USING (session_id)
    WHERE c.teammate OR l.member <> 'team-lead'
),
leads AS (
    SELECT unnest(lead_sessions) AS session_id, team FROM rostered WHERE leads
    UNION SELECT parent_session, team FROM teammates JOIN child_files c ON c.name = session_id
    UNION SELECT session_id, team FROM labels JOIN session_files USING (file_id) ANTI JOIN teammates USING (session_id)
          WHERE team IS NOT NULL
)
SELECT DISTINCT *, team || '/' || name AS agent, name = lead_name AS leads, started_at
FROM (FROM teammates UNION ALL BY NAME FROM leads) s(session_id, runs_in, own_name, team)
JOIN (SELECT session_id, started_at FROM sessions) USING (session_id),
LATERAL (SELECT coalesce(max(r.name), 'team-lead') AS lead_name FROM rostered r WHERE r.team = s.team AND r.leads),
LATERAL (SELECT coalesce(own_name, lead_name) AS name);

UPDATE sessions SET agent = p.agent, role = p.role, runs_in = p.runs_in, exited_at = coalesce(h.exited_at, sessions.exited_at)
FROM (
    SELECT session_id, max(agent) FILTER (NOT leads) AS agent, max(runs_in) AS runs_in,
           max(agent) FILTER (leads AND NOT starts_with(team, 'session-')) AS role
    FROM seats GROUP BY ALL
) p LEFT JOIN (SELECT session_id, max(exited_at) AS exited_at FROM exits WHERE NOT cleared GROUP BY ALL) h
    ON h.session_id = p.runs_in
WHERE p.session_id = sessions.session_id;

-- Mail may come for any member, however long it has been idle.
INSERT INTO whole_files
SELECT place.file FROM session_files JOIN seats USING (session_id)
WHERE team IN (SELECT team FROM rostered WHERE listed AND NOT leads);

-- The rest of a teammate's turn, in the file that it began when its lead typed /clear.
CREATE TABLE remainders AS
SELECT t.turn_id AS begun, rest.* FROM turns t
ASOF JOIN turns rest ON rest.session_id = t.session_id AND rest.started_at > t.last_at
WHERE t.outcome = 'open' AND t.session_id IN (SELECT name FROM child_files)
  AND rest.turn_id IN (SELECT turn_id FROM named_turns WHERE prompts = 0);

UPDATE turns SET last_at = r.last_at, ended_at = r.ended_at, outcome = r.outcome, error = r.error, end_evidence = r.end_evidence
FROM remainders r WHERE r.begun = turns.turn_id;
DELETE FROM turns WHERE turn_id IN (SELECT turn_id FROM remainders);

INSERT INTO problems
SELECT place.file || ': is not JSON, so what it holds is not followed; mend it, or move it away'
FROM team_files WHERE current AND NOT gone AND content IS NULL AND kind <> 'task' AND size > 0;
