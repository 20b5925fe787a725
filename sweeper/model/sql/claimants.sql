-- Who the fleets' agents are, and which of them has each session or its directory.

CREATE TABLE fleet_agents AS
WITH mentioned AS (
    SELECT source, agent FROM facts.agents
    UNION SELECT source, agent FROM facts.messages
    UNION SELECT source, agent FROM facts.wakes
    UNION SELECT source, agent FROM facts.claims
    UNION SELECT source, agent FROM facts.restarts
    UNION SELECT source, agent FROM facts.sessions
    UNION SELECT source, agent FROM facts.waits
    UNION SELECT source, agent FROM facts.bridges
    UNION SELECT fleet, agent FROM carried.agents WHERE fleet IS NOT NULL
)
SELECT source || '/' || agent AS agent_id, source, agent, s.kind AS system, s.path AS root,
       a.agent IS NOT NULL AS registered, a.* EXCLUDE (source, agent)
FROM mentioned
LEFT JOIN facts.sources s USING (source)
LEFT JOIN facts.agents a USING (source, agent)
WHERE agent IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY source, agent) = 1;

-- A directory that a labelled session ran in is its agent's too, however the fleet spells it.
CREATE TABLE agent_dirs AS
WITH housed AS (FROM fleet_agents WHERE shares_dir IS NOT TRUE)
SELECT agent_id, root, rtrim(working_dir, '/') AS working_dir FROM housed
UNION SELECT agent_id, root, real_dir FROM housed JOIN facts.real_dirs USING (working_dir)
UNION SELECT a.agent_id, a.root, s.working_dir
      FROM facts.session_owners o JOIN facts.sessions s USING (session_id)
      JOIN housed a ON a.source = o.source AND a.agent = o.agent;

CREATE TABLE homes AS
WITH given AS (SELECT source || '/' || agent AS agent_id, working_dir, system, since FROM facts.homes)
SELECT * REPLACE (rtrim(working_dir, '/') AS working_dir) FROM given
UNION SELECT given.* REPLACE (real_dir AS working_dir) FROM given JOIN facts.real_dirs USING (working_dir);

CREATE TABLE unnamed_sessions AS
SELECT source, session_id, working_dir, last_at, kind AS system
FROM facts.sessions ANTI JOIN facts.session_owners USING (session_id) JOIN facts.sources USING (source)
WHERE agent IS NULL;

-- A session is the agent's whose mail it was first shown. If the fleet pushed the mail in, that is as good as naming
-- the session. But anyone may list an inbox or paste a line, so that is a guess, and only in or under the agent's home.
CREATE TABLE by_mail AS
WITH shown AS (
    SELECT s.*, i.taken_at, h.*, coalesce(i.author IN ('monitor', 'cli'), false) AS pushed,
           squash(substr(t.text, h.ends + 1, 400)) AS onward
    FROM headers h JOIN facts.intakes i ON i.rowid = h.intake JOIN unnamed_sessions s USING (source, session_id)
    JOIN texts t ON t.intake = h.intake
    WHERE by_now(i.taken_at) AND s.system IN (SELECT system FROM homes)
),
fitting AS (
    SELECT s.source, s.session_id, agent_id, pushed, taken_at, intake, starts,
           starts_with(s.working_dir || '/', h.working_dir || '/') AS at_home
    FROM shown s
    JOIN facts.messages m ON m.sent_at = s.stamp AND regexp_replace(m.sender, '^.*/', '') = s.sender
    JOIN homes h ON h.agent_id = m.source || '/' || m.agent AND h.system = s.system
    WHERE starts_with(onward, left(squash(m.body), 40))
      AND CASE WHEN recipient IS NULL THEN at_home
               ELSE recipient = regexp_replace(m.agent, '^.*/', '') AND (pushed OR at_home) END
    QUALIFY rank() OVER (PARTITION BY intake, starts ORDER BY at_home DESC) = 1
)
SELECT source, session_id, agent_id, pushed
-- One text that went to several of them says nothing.
FROM (FROM fitting QUALIFY count(DISTINCT agent_id) OVER (PARTITION BY intake, starts) = 1
      UNION ALL BY NAME FROM carried.by_mail SEMI JOIN unnamed_sessions USING (source, session_id))
QUALIFY row_number() OVER (PARTITION BY source, session_id ORDER BY pushed DESC, taken_at NULLS FIRST, intake, starts) = 1;

CREATE TABLE by_home AS
SELECT source, session_id, min(agent_id) AS agent_id
FROM unnamed_sessions JOIN homes USING (working_dir, system)
GROUP BY ALL HAVING count(DISTINCT agent_id) = 1 AND bool_or(coalesce(last_at >= since, true));

-- The surest claim wins, and then the fleet that holds the transcript inside its own folder. A session that two agents
-- claim equally is neither's: to guess would put one agent's silence against the other's messages.
CREATE TABLE session_claims AS
WITH claims AS (
    SELECT source, session_id, source || '/' || agent AS agent_id, NULL AS root, 0 AS doubt
    FROM facts.sessions WHERE agent IS NOT NULL
    UNION SELECT s.source, s.session_id, a.agent_id, a.root, 1
    FROM facts.sessions s JOIN facts.session_owners o USING (session_id)
    JOIN fleet_agents a ON a.source = o.source AND a.agent = o.agent
    UNION SELECT source, session_id, agent_id, NULL, CASE WHEN pushed THEN 1 ELSE 3 END FROM by_mail
    UNION SELECT source, session_id, agent_id, root, 2 FROM facts.sessions JOIN agent_dirs USING (working_dir)
    UNION SELECT source, session_id, agent_id, NULL, 4 FROM by_home
),
best AS (
    SELECT source, session_id, agent_id, doubt
    FROM claims JOIN facts.sources t USING (source)
    QUALIFY rank() OVER (
        PARTITION BY source, session_id
        ORDER BY doubt, starts_with(t.path, root || '/') DESC, starts_with(t.path, parse_dirpath(root) || '/') DESC
    ) = 1
)
SELECT source, session_id, list(DISTINCT agent_id) AS agent_ids, min(doubt) < 2 AS by_name, min(doubt) > 2 AS by_guess
FROM best GROUP BY ALL;

CREATE TABLE claimed_sessions AS
SELECT s.* EXCLUDE (agent), t.kind AS system,
       CASE WHEN len(agent_ids) = 1 THEN agent_ids[1] ELSE 'dir:' || coalesce(working_dir, session_id) END AS claimant,
       coalesce(by_name AND len(agent_ids) = 1, false) AS named, coalesce(by_guess, false) AS guessed, agent_ids
FROM facts.sessions s JOIN facts.sources t USING (source) LEFT JOIN session_claims USING (source, session_id)
WHERE by_now(started_at);
