-- Who is in each team, and the files in run/ that speak of them.

CREATE TABLE teams AS
SELECT nfc_normalize(coalesce(config ->> 'name', split_part(name, '/', 2))) AS team, config, place,
       (config ->> '$.drivers.partition') IS NOT DISTINCT FROM 'per-team' AS own_store
FROM (SELECT *, CASE WHEN json_valid(text) THEN text END::JSON AS config FROM raw_rosters WHERE gone_at IS NULL);

CREATE MACRO role_of(team, name) AS nfc_normalize(team || '/' || name);

-- Very old members have a type and a project, and no list of registrations.
CREATE TABLE registrations AS
WITH members AS (
    SELECT team, config ->> 'team_id' AS team_id, from_iso(config ->> 'created_at') AS founded_at, place,
           entry.key AS name, entry.value AS member
    FROM (SELECT *, unnest(map_entries(try_cast(config -> 'agents' AS MAP(VARCHAR, JSON)))) AS entry FROM teams)
),
listed AS (
    SELECT *, unnest(CASE WHEN json_array_length(member, 'registrations') > 0
                          THEN json_extract(member, '$.registrations[*]') ELSE [member] END) AS registration
    FROM members
)
SELECT role_of(team, name) AS agent, team, name, team_id, member ->> 'member_id' AS member_id,
       registration ->> 'type' AS type, registration ->> 'project' AS project, founded_at, place
FROM listed;

-- The __ in a file's name is not escaped, so names are encoded and compared; a file's name is never split.
CREATE MACRO encoded(name) AS replace(url_encode(name), '~', '%7E');
CREATE TABLE file_keys AS
SELECT agent, encoded(team) || '__' || encoded(name) AS key FROM registrations
UNION SELECT agent, team_id || '__' || member_id FROM registrations WHERE team_id || member_id IS NOT NULL;

-- Every version of every file, since a lock that was replaced still says whose its token was.
CREATE TABLE run_files AS
SELECT nfc_normalize(name[5:]) AS name, text, trim(split_part(text, e'\n', 1)) AS first_line, modified_at, place,
       lead(seen_at) OVER by_age IS NULL AS current, lead(coalesce(modified_at, seen_at)) OVER by_age AS replaced_at
FROM raw_run_history
WINDOW by_age AS (PARTITION BY name ORDER BY version)
QUALIFY NOT gone;

CREATE MACRO field_of(text, key) AS nullif(regexp_extract(text, '(?m)^' || key || '=(.*)$', 1), '');
CREATE MACRO pid_in(token) AS try_cast(regexp_extract(token, '\.([0-9]+)$', 1) AS BIGINT);
CREATE MACRO session_in(token) AS regexp_replace(token, '\.[0-9]+$', '');

CREATE TABLE locks AS
SELECT agent, first_line AS token, f.* EXCLUDE (text, first_line)
FROM run_files f JOIN file_keys ON f.name = 'actas.' || key || '.session' WHERE first_line <> '';

CREATE TABLE role_sessions AS
SELECT agent, field_of(text, 'session') AS session_id, from_iso(field_of(text, 'updated_at')) AS updated_at, current
FROM run_files f JOIN file_keys ON f.name = 'role-session.' || key;

CREATE TABLE instances AS
SELECT try_cast(name[13:] AS BIGINT) AS pid, first_line AS token FROM run_files
WHERE current AND name LIKE 'cc-instance.%';

CREATE TABLE watchers AS
SELECT name[7:-5] AS token, try_cast(first_line AS BIGINT) AS pid, modified_at, place
FROM run_files WHERE current AND name LIKE 'watch.%.pid';

-- A watcher with no role serves every role of its project, until its session takes one.
CREATE TABLE served AS
WITH filters AS (
    SELECT name[7:-8] AS token, first_line AS role, split_part(text, e'\n', 2) AS project FROM run_files
    WHERE name LIKE 'watch.%.filter'
),
named AS (
    SELECT agent, token FROM locks
    UNION SELECT agent, first_line FROM run_files f JOIN file_keys ON f.name = 'ready.' || key
    UNION SELECT agent, token FROM filters f
              JOIN registrations r ON r.project = f.project AND nfc_normalize(r.name) = nfc_normalize(f.role)
),
unnamed AS (
    SELECT token, project FROM filters WHERE role = 'unfiltered' AND token NOT IN (SELECT token FROM named)
    UNION SELECT w.token, p.first_line
              FROM watchers w JOIN run_files p ON p.name = 'proj.' || pid_in(w.token) || '.project'
          WHERE w.token NOT IN (SELECT token FROM named UNION SELECT token FROM filters)
)
SELECT agent, token, true AS by_name FROM named
UNION SELECT agent, token, false FROM unnamed JOIN registrations USING (project) WHERE type <> 'codex';

-- A session that agmsg does not name is tied to a member by the mail that it was shown, or else by these.
CREATE TABLE homes AS
SELECT DISTINCT agent, project AS working_dir, type AS system, founded_at AS since FROM registrations
WHERE type IN ('claude-code', 'codex') AND project IS NOT NULL;

CREATE TABLE bridge_pids AS
SELECT agent, try_cast(first_line AS BIGINT) AS pid, modified_at
FROM run_files f JOIN (SELECT DISTINCT agent, team, name FROM registrations) r
  ON f.name = nfc_normalize('codex-bridge.' || r.team || '.' || r.name || '.pid')
WHERE current;

CREATE TABLE ask_processes AS
SELECT pid_in(token) AS pid FROM served UNION SELECT pid FROM instances UNION SELECT pid FROM watchers
UNION SELECT pid FROM bridge_pids UNION SELECT executor_pid FROM raw_daemon_owner WHERE gone_at IS NULL
UNION (SELECT try_cast(regexp_extract(before, '^\[([0-9]+)\] $', 1) AS BIGINT) FROM raw_bridge
       QUALIFY row_number() OVER (PARTITION BY file_id ORDER BY line DESC) <= 20);

-- The delivery mode is kept in each project's hook file.
CREATE TABLE hook_files AS
SELECT agent, project || CASE type WHEN 'codex' THEN '/.codex/hooks.json' ELSE '/.claude/settings.local.json' END
           AS path
FROM registrations WHERE type IN ('claude-code', 'codex') AND starts_with(project, '/');
CREATE TABLE ask_mentions AS
SELECT path, unnest(['session-start.sh', 'check-inbox.sh', 'PostToolUse']) AS text FROM hook_files;
