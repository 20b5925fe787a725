-- What a parser may say. Its SQL creates tables of these names, with any of these columns but `source`.
-- Names and ids are the system's own; the model joins the sources up and makes them unique.

CREATE SCHEMA facts;

-- From a fleet

CREATE TABLE facts.agents (
    source VARCHAR,
    agent VARCHAR,
    working_dir VARCHAR,
    disabled_since TIMESTAMP,      -- NULL while it is enabled
    watchdog_off_since TIMESTAMP,  -- NULL while its watchdog is on
    last_active_at TIMESTAMP,      -- by the fleet's own records
    evidence citation
);

CREATE TABLE facts.session_owners (source VARCHAR, session_id VARCHAR, agent VARCHAR);

CREATE TABLE facts.messages (
    source VARCHAR,
    agent VARCHAR,            -- the recipient; a message to several has a row for each
    ref VARCHAR,              -- the fleet's id for it
    parent_ref VARCHAR,
    sender VARCHAR,
    body VARCHAR,
    sent_at TIMESTAMP,
    purpose VARCHAR,          -- work (the default), reply, announcement (to many) or automatic
    handover VARCHAR,         -- what the fleet says it did: handed, finished, dropped or failed
    unread BOOLEAN,           -- the fleet still holds it, and may yet deliver it
    position BIGINT,          -- its place in the fleet's log, comparable with that of a restart
    origin STRUCT(stream VARCHAR, file VARCHAR, key VARCHAR, "column" VARCHAR),  -- where its whole text is
    evidence citation,
    handover_evidence citation
);

CREATE TABLE facts.wakes (
    source VARCHAR,
    agent VARCHAR,
    schedule_id VARCHAR,
    schedule VARCHAR,
    prompt VARCHAR,
    fired_at TIMESTAMP,
    one_shot BOOLEAN,
    withdrawn BOOLEAN,        -- a person has since switched the schedule off, or discarded this fire
    -- The fleet's last word: delivered, handed, pending, failed, dropped, parked, abandoned or missed.
    outcome VARCHAR,
    failure VARCHAR,          -- how the first try failed: no_receipt, timeout, skipped, canceled or error
    failed_at TIMESTAMP,
    in_doubt BOOLEAN,         -- the outcome has an innocent explanation that the parser cannot rule out
    replay_row VARCHAR,       -- the row from which the fleet may still replay it
    replay_fix VARCHAR,       -- how a person stops that replay
    origin STRUCT(stream VARCHAR, file VARCHAR, key VARCHAR, "column" VARCHAR),
    evidence citation,
    outcome_evidence citation
);

CREATE TABLE facts.claims (
    source VARCHAR,
    agent VARCHAR,            -- the holder
    kind VARCHAR,             -- task
    ref VARCHAR,
    title VARCHAR,
    requester VARCHAR,
    claimed_at TIMESTAMP,
    touched_at TIMESTAMP,     -- the holder's last word on it
    released_at TIMESTAMP,
    release_fix VARCHAR,      -- how a person releases it
    evidence citation
);

CREATE TABLE facts.restarts (
    source VARCHAR,
    agent VARCHAR,
    -- Mishaps: watchdog, crash, respawn (no reason given). Routine: daemon, sleep, start. On purpose: stop, context.
    cause VARCHAR,
    earliest TIMESTAMP,
    latest TIMESTAMP,
    position BIGINT,
    came_back BOOLEAN,        -- a new process was started
    fresh BOOLEAN,            -- with an empty context
    waited_s DOUBLE,          -- how long the watchdog let the turn run
    depth INTEGER,            -- the queue's length
    requeued INTEGER,
    evidence citation
);

CREATE TABLE facts.log_events (
    source VARCHAR,
    position BIGINT,
    event VARCHAR,
    agent VARCHAR,
    earliest TIMESTAMP,
    latest TIMESTAMP,
    text VARCHAR,
    evidence citation
);

-- From transcripts

CREATE TABLE facts.sessions (
    source VARCHAR,
    session_id VARCHAR,
    agent VARCHAR,            -- if the source knows; else it is found by session_owners or the working directory
    working_dir VARCHAR,
    version VARCHAR,
    started_at TIMESTAMP,
    last_at TIMESTAMP,
    unreadable_at TIMESTAMP,  -- the latest time at which an unreadable line may have been written
    evidence citation
);

CREATE TABLE facts.turns (
    source VARCHAR,
    session_id VARCHAR,
    turn_id VARCHAR,
    position BIGINT,          -- orders turns that began at the same time
    started_at TIMESTAMP,
    last_at TIMESTAMP,        -- its last sign of life
    ended_at TIMESTAMP,
    outcome VARCHAR,          -- open, completed, failed, stopped or died
    error VARCHAR,            -- of a failed turn: rate_limit, or the system's own word
    in_doubt BOOLEAN,         -- it has an unreadable line, or its end can be read two ways
    last_tool VARCHAR,
    pending_jobs INTEGER,     -- background jobs still running when it ended
    tokens BIGINT,
    evidence citation,
    end_evidence citation
);

-- Text that reached a session. The fleets' envelopes find the messages in it.
CREATE TABLE facts.intakes (
    source VARCHAR,
    session_id VARCHAR,
    turn_id VARCHAR,
    intake_id VARCHAR,
    taken_at TIMESTAMP,
    via VARCHAR,              -- prompt, tool, or queue for text that the process got and no turn has taken
    tool VARCHAR,
    text VARCHAR,
    evidence citation
);

-- From any source

CREATE TABLE facts.problems (source VARCHAR, problem VARCHAR, evidence citation);

-- Filled in by sweeper itself

CREATE TABLE facts.sources (source VARCHAR, kind VARCHAR, path VARCHAR);
CREATE TABLE facts.files (
    source VARCHAR, stream VARCHAR, file_id BIGINT, path VARCHAR, generation BIGINT, reads BIGINT, present BOOLEAN,
    read_at TIMESTAMP, modified_at TIMESTAMP, lines BIGINT, known_lines BIGINT, bad_lines BIGINT,
    recent_lines BIGINT, recent_bad_lines BIGINT, last_bad_line BIGINT
);
CREATE TABLE facts.real_dirs (working_dir VARCHAR, real_dir VARCHAR);
CREATE TABLE facts.leaving_tools (pattern VARCHAR);
CREATE TABLE facts.own_names (name VARCHAR);
