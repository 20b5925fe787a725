-- The tables and columns of bb.db that tell what became of a message. Each part names the eras that have it.
-- @ MAY AUG NEW
CREATE TABLE threads (
    id TEXT PRIMARY KEY, project_id TEXT, environment_id TEXT, provider_id TEXT, title TEXT, title_fallback TEXT,
    status TEXT, parent_thread_id TEXT, archived_at INTEGER, deleted_at INTEGER, created_at INTEGER, updated_at INTEGER
);
CREATE TABLE queued_thread_messages (
    id TEXT PRIMARY KEY, thread_id TEXT, content TEXT, model TEXT, reasoning_level TEXT, permission_mode TEXT,
    service_tier TEXT, claimed_at INTEGER, claim_token TEXT, created_at INTEGER, updated_at INTEGER
);
CREATE TABLE events (
    id TEXT PRIMARY KEY, thread_id TEXT, environment_id TEXT, scope_kind TEXT, turn_id TEXT, provider_thread_id TEXT,
    sequence INTEGER, type TEXT, item_id TEXT, item_kind TEXT, data TEXT, created_at INTEGER,
    UNIQUE (thread_id, sequence)
);
CREATE INDEX events_by_type ON events (thread_id, type, sequence);
CREATE TABLE environments (
    id TEXT PRIMARY KEY, project_id TEXT, host_id TEXT, path TEXT, status TEXT, created_at INTEGER, updated_at INTEGER
);
CREATE TABLE pending_interactions (
    id TEXT PRIMARY KEY, thread_id TEXT, turn_id TEXT, status TEXT, payload TEXT, resolution TEXT, status_reason TEXT,
    created_at INTEGER, resolved_at INTEGER, updated_at INTEGER
);
CREATE TABLE host_daemon_sessions (
    id TEXT PRIMARY KEY, host_id TEXT, instance_id TEXT, host_name TEXT, status TEXT, lease_expires_at INTEGER,
    last_heartbeat_at INTEGER, closed_at INTEGER, close_reason TEXT, created_at INTEGER, updated_at INTEGER
);
-- @ MAY
ALTER TABLE threads ADD type TEXT DEFAULT 'standard';
ALTER TABLE threads ADD stop_requested_at INTEGER;
-- @ AUG NEW
ALTER TABLE threads ADD visibility TEXT DEFAULT 'visible';
ALTER TABLE threads ADD source_thread_id TEXT;
ALTER TABLE threads ADD origin_kind TEXT;
ALTER TABLE queued_thread_messages ADD sender_thread_id TEXT;
ALTER TABLE queued_thread_messages ADD sort_key TEXT;
ALTER TABLE queued_thread_messages ADD group_with_next INTEGER DEFAULT 0;
ALTER TABLE pending_interactions ADD origin_kind TEXT DEFAULT 'provider';
ALTER TABLE pending_interactions ADD expires_at INTEGER;
-- @ NEW
ALTER TABLE events ADD parent_tool_call_id TEXT;
ALTER TABLE queued_thread_messages ADD waiting_on TEXT;
ALTER TABLE queued_thread_messages ADD send_at INTEGER;
ALTER TABLE queued_thread_messages ADD wait_holder TEXT;
ALTER TABLE queued_thread_messages ADD failure_reason TEXT;
ALTER TABLE queued_thread_messages ADD failure_count INTEGER DEFAULT 0;
ALTER TABLE queued_thread_messages ADD next_attempt_at INTEGER;
ALTER TABLE queued_thread_messages ADD payload_kind TEXT DEFAULT 'inline';
ALTER TABLE queued_thread_messages ADD retry_of_turn_request_id TEXT;
ALTER TABLE queued_thread_messages ADD system_notice TEXT;
ALTER TABLE queued_thread_messages ADD edit_held_until INTEGER;
