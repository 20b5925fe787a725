-- The ledger's tables, as a query sees them. Rules see only what `work` makes of the ledger.

CREATE TABLE incidents (
    incident_id VARCHAR, rule VARCHAR, status VARCHAR, severity VARCHAR, certainty VARCHAR, system VARCHAR,
    agent VARCHAR, agent_ids VARCHAR[], sources VARCHAR[], title VARCHAR, since TIMESTAMP, last_at TIMESTAMP,
    opened_at TIMESTAMP, closed_at TIMESTAMP, resolution VARCHAR, acknowledged_at TIMESTAMP, acknowledged_by VARCHAR,
    silenced_until TIMESTAMP,
    remedy STRUCT(action VARCHAR, reason VARCHAR),
    items STRUCT(
        id VARCHAR, text VARCHAR, kind VARCHAR, agent VARCHAR, agent_id VARCHAR, sender VARCHAR, "time" TIMESTAMP,
        note VARCHAR, owed BOOLEAN
    )[],
    evidence STRUCT(
        source VARCHAR, locator VARCHAR, "time" TIMESTAMP, earliest TIMESTAMP, latest TIMESTAMP, excerpt VARCHAR,
        note VARCHAR
    )[],
    facts STRUCT(label VARCHAR, value VARCHAR)[]
);

CREATE TABLE actions (
    send_id VARCHAR, incident_id VARCHAR, item_id VARCHAR, agent VARCHAR, agent_id VARCHAR, route VARCHAR,
    marker VARCHAR, number INTEGER, status VARCHAR, detail VARCHAR, created_at TIMESTAMP, confirmed_at TIMESTAMP,
    ended_at TIMESTAMP
);

CREATE TABLE decisions (
    kind VARCHAR, incident_id VARCHAR, item_id VARCHAR, agent VARCHAR, agent_id VARCHAR, route VARCHAR, status VARCHAR,
    detail VARCHAR, created_at TIMESTAMP
);

CREATE TABLE sweeps (
    sweep_id BIGINT, started_at TIMESTAMP, ended_at TIMESTAMP, as_of TIMESTAMP, acting BOOLEAN, lines_read BIGINT,
    incidents INTEGER, sends INTEGER, exit_status INTEGER
);
