-- What a parser may say. Its SQL creates tables of these names, with any of these columns but `source`.
-- Names and ids are the system's own; the model joins the sources up and makes them unique.

CREATE SCHEMA facts;

-- From a fleet

CREATE TABLE facts.agents (
    source VARCHAR,
    agent VARCHAR,
    title VARCHAR,                 -- what people call it, where its name is an id
    working_dir VARCHAR,
    shares_dir BOOLEAN,            -- a session in that directory need not be its own
    disabled_since TIMESTAMP,      -- NULL while it is enabled
    watchdog_off_since TIMESTAMP,  -- NULL while its watchdog is on
    last_active_at TIMESTAMP,      -- by the fleet's own records
    busy_at TIMESTAMP,             -- the last sign of a running turn that no transcript need show
    ready BOOLEAN,                 -- seen alive and able to take work, with no limit in force
    limit_over BOOLEAN,            -- its provider is known to have worked since its last turn failed
    unreachable VARCHAR,           -- why nothing can reach it now, as a clause: 'its host is offline'
    passive BOOLEAN,               -- nothing is meant to wake it, so a backlog is normal
    polls BOOLEAN,                 -- though passive, it is meant to get its mail whenever a turn ends
    gives_receipts BOOLEAN,        -- the fleet's records show when a turn takes a message in, and when it ends
    evidence citation
);

CREATE TABLE facts.session_owners (source VARCHAR, session_id VARCHAR, agent VARCHAR, since TIMESTAMP);

-- Where an agent that shares directories works. A session there may be its own, unless another agent has that home too.
CREATE TABLE facts.homes (
    source VARCHAR,
    agent VARCHAR,
    working_dir VARCHAR,
    system VARCHAR,           -- the kind of its transcripts
    since TIMESTAMP           -- a session that was over by then is not its own
);

CREATE TABLE facts.messages (
    source VARCHAR,
    agent VARCHAR,            -- the recipient; a message to several has a row for each
    session_id VARCHAR,       -- in its place, where the source knows only which session it is for
    sender_session VARCHAR,   -- the session that sent it, where `sender` is no agent's name
    ref VARCHAR,              -- the fleet's id for it
    other_refs VARCHAR[],     -- ids that it had at other stages
    parent_ref VARCHAR,
    sender VARCHAR,
    body VARCHAR,
    sent_at TIMESTAMP,
    purpose VARCHAR,          -- work (the default), reply, announcement (to many) or automatic
    kind VARCHAR,             -- of work: message (the default), prompt (from a person) or result (from a child)
    is_request BOOLEAN,       -- the fleet marks it as needing an answer
    handover VARCHAR,         -- what the fleet says it did: handed, finished, dropped or failed
    handover_note VARCHAR,    -- why it is stuck or lost, as a clause
    handed_at TIMESTAMP,
    unread BOOLEAN,           -- the fleet still holds it, and may yet deliver it
    held VARCHAR,             -- queued or claimed, for a row that a route can push on where it lies
    held_ref VARCHAR,
    waits_for VARCHAR,        -- what it is waiting for on purpose
    due_at TIMESTAMP,         -- when it is meant to go, if that is later than sent_at
    withdrawn BOOLEAN,        -- someone cancelled it, or put its agent away
    untraced BOOLEAN,         -- only the fleet's word counts: absence from a transcript shows nothing
    printed BOOLEAN,          -- it was printed for the agent's session, so it is traced where that has a transcript
    in_doubt BOOLEAN,         -- its loss has an innocent explanation that the parser cannot rule out
    -- For a fleet that records better than `sent_at` who has acted since a failure: sender_spoke, person_spoke,
    -- reassigned or none.
    doubt VARCHAR,
    doubt_evidence citation,
    send_options JSON,        -- what a route needs to send it again as it was
    position BIGINT,          -- its place in the fleet's log, comparable with that of a restart
    origin origin,            -- where its whole text is
    evidence citation,
    handover_evidence citation
);

-- For a fleet that itself records which turn took which message.
CREATE TABLE facts.deliveries (
    source VARCHAR, agent VARCHAR, ref VARCHAR, turn_id VARCHAR, delivered_at TIMESTAMP, evidence citation
);

CREATE TABLE facts.wakes (
    source VARCHAR,
    agent VARCHAR,
    session_id VARCHAR,       -- in its place, for a session's own timer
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
    origin origin,
    evidence citation,
    outcome_evidence citation
);

-- The schedules that a fleet lists, whether or not they have fired.
CREATE TABLE facts.timetable (
    source VARCHAR,
    agent VARCHAR,
    schedule_id VARCHAR,
    schedule VARCHAR,
    stopped VARCHAR           -- why it will not fire: disabled or deleted
);

CREATE TABLE facts.claims (
    source VARCHAR,
    agent VARCHAR,            -- the holder
    kind VARCHAR,             -- task, queue (a sender's hold on one message) or lock (on the agent's inbox)
    ref VARCHAR,
    title VARCHAR,
    requester VARCHAR,
    claimed_at TIMESTAMP,
    touched_at TIMESTAMP,     -- the holder's last word on it
    released_at TIMESTAMP,
    release_fix VARCHAR,      -- how a person releases it
    message_ref VARCHAR,      -- the message that it holds
    frees_at TIMESTAMP,       -- when the fleet will release it by itself
    owner VARCHAR,            -- the process that made it
    owner_gone VARCHAR,       -- how that process is known to be gone, as a clause
    owner_gone_at TIMESTAMP,
    evidence citation,
    owner_evidence citation
);

-- An approval or a question that is, or was, before a person.
CREATE TABLE facts.waits (
    source VARCHAR,
    agent VARCHAR,
    ref VARCHAR,
    kind VARCHAR,             -- approval, question, or the system's own word
    text VARCHAR,
    since TIMESTAMP,
    ended_at TIMESTAMP,
    evidence citation
);

-- A process that carries one agent's messages into its session.
CREATE TABLE facts.bridges (
    source VARCHAR,
    agent VARCHAR,
    fault VARCHAR,            -- NULL while it works; else lock, refused, server_gone, thread_taken, doubled or failing
    cause VARCHAR,            -- the fault, as a clause
    stops INTEGER,            -- since it last worked
    refuses_turns BOOLEAN,    -- the last turn that it tried to start was refused
    since TIMESTAMP,
    failed_at TIMESTAMP,      -- its newest failure, where that is known
    fix VARCHAR,
    risk VARCHAR,             -- of that fix
    evidence citation,
    first_evidence citation,
    cause_evidence citation
);

-- A part of the fleet that is not running now. It counts only in a live sweep.
CREATE TABLE facts.daemons (
    source VARCHAR,
    name VARCHAR,             -- server, or the fleet's name for another part
    problem VARCHAR,          -- said of it: 'does not answer'
    last_seen_at TIMESTAMP,
    agents VARCHAR[],         -- those that depend on it; NULL for all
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
    role VARCHAR,             -- its name as an agent by itself, unless a fleet has it
    runs_in VARCHAR,          -- the session in whose process it runs, if it has none of its own
    continues VARCHAR,        -- the session whose context it began with, as a fork does
    started_at TIMESTAMP,
    last_at TIMESTAMP,
    exited_at TIMESTAMP,      -- when a person last ended it on purpose
    unreadable_at TIMESTAMP,  -- the latest time at which an unreadable line may have been written
    goes_on_until TIMESTAMP,  -- in a copy, the newest time in its source, even if that is after --now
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
    tools VARCHAR[],          -- those that it called, each once; a shell's name may be followed by its command
    pending_jobs INTEGER,     -- background jobs still running when it ended
    tokens BIGINT,
    steps INTEGER,            -- the things that the agent did or said in it, where they are counted
    unanswered BOOLEAN,       -- it completed on a tool's result, with no word after that
    evidence citation,
    end_evidence citation,    -- its last row
    sequel_evidence citation  -- a later row that shows that it died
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
    author VARCHAR,           -- of a prompt: user (typed, pasted or piped in), timer, session, monitor or cli
    text VARCHAR,
    evidence citation
);

-- A child or a background command that a turn started, and whose result it waits for.
CREATE TABLE facts.jobs (
    source VARCHAR,
    session_id VARCHAR,
    turn_id VARCHAR,
    job_id VARCHAR,
    kind VARCHAR,             -- subagent or command
    text VARCHAR,
    started_at TIMESTAMP,
    last_at TIMESTAMP,        -- its last sign of life, where it gives any
    ended_at TIMESTAMP,
    outcome VARCHAR,          -- NULL until it is known to be over; then ended, died, or stopped (on purpose)
    taken_in VARCHAR,         -- the turn that had its result, or the news of its death
    evidence citation,
    end_evidence citation
);

-- From any source

CREATE TABLE facts.problems (source VARCHAR, problem VARCHAR, evidence citation);  -- each is a blind spot
CREATE TABLE facts.notes (source VARCHAR, note VARCHAR);                           -- worth knowing, and no fault
CREATE TABLE facts.eras (source VARCHAR, era VARCHAR);                             -- which generation of its format

-- From a parser that knows the window

-- Any row says that what is archived no longer holds, and the whole history is judged again.
CREATE TABLE facts.late_evidence (source VARCHAR);
CREATE TABLE facts.whole_files (
    source VARCHAR,
    file VARCHAR              -- a file of records that later windows are to show in full
);

-- Filled in by sweeper itself

CREATE TABLE facts.sources (source VARCHAR, kind VARCHAR, path VARCHAR, windowed BOOLEAN);
CREATE TABLE facts.files (
    source VARCHAR, stream VARCHAR, file_id BIGINT, path VARCHAR, generation BIGINT, reads BIGINT, present BOOLEAN,
    read_at TIMESTAMP, modified_at TIMESTAMP, lines BIGINT, known_lines BIGINT, bad_lines BIGINT,
    recent_lines BIGINT, recent_bad_lines BIGINT, last_bad_line BIGINT, in_view BOOLEAN, in_full BOOLEAN
);
CREATE TABLE facts.peers (
    host VARCHAR, path VARCHAR, max_silence_s DOUBLE, last_sweep_at TIMESTAMP, exit_status INTEGER, problem VARCHAR
);
-- Whose each session is, with or without a transcript.
CREATE TABLE facts.seats (
    session_id VARCHAR,
    agent_id VARCHAR,
    beside BOOLEAN,           -- it is not the first agent of its directory
    running BOOLEAN           -- its CLI is seen alive
);
-- The running CLIs that may be given an agent's work. Unless one is sure, it may be a neighbour's.
CREATE TABLE facts.own_clis (agent_id VARCHAR, session_id VARCHAR, pid BIGINT, sure BOOLEAN);
-- What a live sweep sees of each CLI. One that cannot be seen has no row.
CREATE TABLE facts.presence (
    agent_id VARCHAR,
    session_id VARCHAR,       -- NULL for a CLI that has had no prompt yet, or is known only by its pane
    state VARCHAR,            -- dead, working, idle, waiting (at a dialog), or alive if no more is known
    since TIMESTAMP,
    started_at TIMESTAMP,     -- of the process
    open_turn VARCHAR,        -- what that makes of the session's open turn: died, stopped, working or waiting
    ready BOOLEAN,            -- the agent is alive and idle
    detail VARCHAR,
    evidence citation
);
-- The CLI that began a turn with no end, or a tool that the turn started, which is still alive.
CREATE TABLE facts.survivors (
    session_id VARCHAR,
    turn_id VARCHAR,
    at_work BOOLEAN,          -- else it is only known to be alive
    evidence citation
);
-- The turns that a rate limit or an overload ended, and when each limit is due to lift.
CREATE TABLE facts.limits (agent_id VARCHAR, turn_id VARCHAR, ends_at TIMESTAMP);
CREATE TABLE facts.real_dirs (working_dir VARCHAR, real_dir VARCHAR);
CREATE TABLE facts.leaving_tools (pattern VARCHAR);
CREATE TABLE facts.reading_tools (pattern VARCHAR);
CREATE TABLE facts.own_prompts (pattern VARCHAR);
CREATE TABLE facts.side_prompts (pattern VARCHAR);
CREATE TABLE facts.listener_endings (pattern VARCHAR);
CREATE TABLE facts.own_names (name VARCHAR);

-- From the ledger

CREATE TABLE facts.sends (
    send_id VARCHAR, item_id VARCHAR, agent_id VARCHAR, marker VARCHAR, route VARCHAR, status VARCHAR,
    met_503 BOOLEAN,          -- the fleet's server said that it was unavailable, so this is hardly on its way
    created_at TIMESTAMP,
    session_id VARCHAR        -- that the start-up hook handed it to
);
CREATE TABLE facts.questions (item_id VARCHAR, key VARCHAR, asked_at TIMESTAMP);  -- put to the item's sender
-- Queue rows that sweeper deleted in order to send them. It is not `sure` if someone else may have deleted the row.
CREATE TABLE facts.holds (item_id VARCHAR, held_at TIMESTAMP, sure BOOLEAN);
-- Messages with a secret in them that incidents have listed, and that only a transcript shows.
CREATE TABLE facts.masked_items (item_id VARCHAR, agent_id VARCHAR, sender VARCHAR, sent_at TIMESTAMP, text VARCHAR);
CREATE TABLE facts.closings (
    item_id VARCHAR,
    command VARCHAR,          -- done or resolve
    closed_at TIMESTAMP,
    up_to TIMESTAMP,          -- newer work with this id is other work: a store that starts afresh uses its ids again
    certain BOOLEAN,          -- false if what was resolved was only a suspicion
    note VARCHAR
);

-- From `[[expect]]` and `sweeper expect`

CREATE TABLE facts.expectations (
    name VARCHAR, agent VARCHAR, artifact VARCHAR, last_at TIMESTAMP, next_at TIMESTAMP, problem VARCHAR
);
CREATE TABLE facts.occurrences (
    work_id VARCHAR, name VARCHAR, agent_id VARCHAR, artifact VARCHAR, wake_id VARCHAR, opened_at TIMESTAMP,
    due_at TIMESTAMP,
    seen_at TIMESTAMP,        -- of the look that found the artifact, or else that it was missing after the deadline
    made_at TIMESTAMP, place VARCHAR, locator VARCHAR,
    unreadable VARCHAR,       -- why the last look failed
    set_by VARCHAR, note VARCHAR, dropped_at TIMESTAMP  -- of a one-off
);
