-- PinkyBot's tables, as far as an outside reader meets them.
-- A line "-- @ <database> <era>" opens the statements that this era adds to that database.

-- @ agents APR
CREATE TABLE agents (
    name TEXT PRIMARY KEY, working_dir TEXT DEFAULT '', enabled INTEGER DEFAULT 1, status TEXT DEFAULT 'active',
    heartbeat_interval INTEGER DEFAULT 0, created_at REAL, updated_at REAL, working_status TEXT DEFAULT 'idle',
    working_status_updated_at REAL DEFAULT 0, provider_key TEXT DEFAULT '', watchdog_config TEXT DEFAULT '{}',
    last_seen_at REAL DEFAULT 0
);
CREATE TABLE agent_schedules (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent_name TEXT, name TEXT, cron TEXT, prompt TEXT DEFAULT '',
    timezone TEXT DEFAULT 'America/Los_Angeles', enabled INTEGER DEFAULT 1, last_run REAL DEFAULT 0, created_at REAL,
    direct_send INTEGER DEFAULT 0, target_channel TEXT DEFAULT '', one_shot INTEGER DEFAULT 0
);
CREATE TABLE agent_heartbeats (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent_name TEXT, session_id TEXT DEFAULT '', timestamp REAL,
    status TEXT DEFAULT 'alive', metadata TEXT DEFAULT '{}'
);
CREATE TABLE streaming_session_labels (
    agent_name TEXT, label TEXT DEFAULT 'main', session_id TEXT DEFAULT '', updated_at REAL,
    PRIMARY KEY (agent_name, label)
);

-- @ agents JUL
ALTER TABLE agents ADD COLUMN runtime TEXT DEFAULT 'claude_sdk';
ALTER TABLE agents ADD COLUMN transport TEXT DEFAULT 'sdk';
ALTER TABLE agents ADD COLUMN isolated INTEGER DEFAULT 0;
CREATE TABLE agent_signing_keys (agent_name TEXT PRIMARY KEY, signing_key TEXT);

-- @ agents AUG1
ALTER TABLE agent_schedules ADD COLUMN last_delivered REAL DEFAULT 0;
CREATE TABLE pending_schedule_wakes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, schedule_id INTEGER, agent_name TEXT, schedule_name TEXT, prompt TEXT,
    fired_at REAL, created_at REAL, attempts INTEGER DEFAULT 0, parked_at REAL DEFAULT 0,
    UNIQUE (schedule_id, fired_at)
);

-- @ agents AUG2
ALTER TABLE pending_schedule_wakes ADD COLUMN accepted_at REAL DEFAULT 0;
ALTER TABLE pending_schedule_wakes ADD COLUMN failed_at REAL DEFAULT 0;
ALTER TABLE pending_schedule_wakes ADD COLUMN last_error TEXT DEFAULT '';
ALTER TABLE pending_schedule_wakes ADD COLUMN abandoned_at REAL DEFAULT 0;
CREATE TABLE recurring_schedule_stale_drops (
    schedule_id INTEGER PRIMARY KEY, agent_name TEXT, schedule_name TEXT, drop_count INTEGER DEFAULT 0,
    first_dropped_at REAL, last_dropped_at REAL
);

-- @ agents LATE
ALTER TABLE agents ADD COLUMN isolation_mode TEXT DEFAULT '';
ALTER TABLE agents ADD COLUMN dedicated_config_dir INTEGER DEFAULT 0;
ALTER TABLE agents ADD COLUMN codex_home TEXT DEFAULT '';
ALTER TABLE agent_schedules ADD COLUMN last_accepted_fired_at REAL DEFAULT 0;
ALTER TABLE pending_schedule_wakes ADD COLUMN drain_parked_at REAL DEFAULT 0;
ALTER TABLE pending_schedule_wakes ADD COLUMN released_at REAL DEFAULT 0;
ALTER TABLE pending_schedule_wakes ADD COLUMN pasted_at REAL DEFAULT 0;
ALTER TABLE pending_schedule_wakes ADD COLUMN pasted_session_id TEXT DEFAULT '';

-- @ trace LATE
CREATE TABLE schedule_fire_trace (
    schedule_id INTEGER, fired_at REAL, fire_id INTEGER, agent_name TEXT, paste_at REAL DEFAULT 0,
    matched_at REAL DEFAULT 0, replay_count INTEGER DEFAULT 0, outcome TEXT DEFAULT 'pending',
    PRIMARY KEY (schedule_id, fired_at)
);

-- @ comms APR
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, from_session TEXT, to_session TEXT, content TEXT, timestamp REAL,
    message_type TEXT DEFAULT 'direct', group_name TEXT DEFAULT '', metadata TEXT DEFAULT '{}',
    content_type TEXT DEFAULT 'text', parent_message_id INTEGER, priority INTEGER DEFAULT 0
);
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, message_id INTEGER, read INTEGER DEFAULT 0, expires_at REAL
);

-- @ tasks APR
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT, description TEXT DEFAULT '', status TEXT DEFAULT 'pending',
    priority TEXT DEFAULT 'normal', assigned_agent TEXT DEFAULT '', created_by TEXT DEFAULT '', tags TEXT DEFAULT '[]',
    parent_id INTEGER DEFAULT 0, blocked_by TEXT DEFAULT '[]', created_at REAL, updated_at REAL
);
CREATE TABLE task_comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, task_id INTEGER, author TEXT, content TEXT, created_at REAL
);

-- @ activity APR
CREATE TABLE activity_log (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent_name TEXT, event_type TEXT, title TEXT, description TEXT DEFAULT '',
    metadata TEXT DEFAULT '{}', created_at REAL
);

-- @ sessions APR
CREATE TABLE session_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, agent_name TEXT, event_type TEXT,
    metadata TEXT DEFAULT '{}', created_at REAL
);

-- @ chat APR
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content TEXT, timestamp REAL,
    platform TEXT DEFAULT '', chat_id TEXT DEFAULT '', metadata TEXT DEFAULT '{}'
);
