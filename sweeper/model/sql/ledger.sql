-- The ledger's tables, as a query sees them. Rules do not: a verdict rests on evidence alone.

CREATE TABLE incidents (
    id VARCHAR, rule VARCHAR, status VARCHAR, severity VARCHAR, certainty VARCHAR, system VARCHAR, agent VARCHAR,
    agent_ids VARCHAR[], title VARCHAR, since TIMESTAMP, last_at TIMESTAMP, opened_at TIMESTAMP, closed_at TIMESTAMP,
    resolution VARCHAR, remedy JSON, items JSON, evidence JSON, facts JSON
);

CREATE TABLE actions (
    send_id VARCHAR, incident_id VARCHAR, item_id VARCHAR, agent VARCHAR, agent_id VARCHAR, route VARCHAR, marker VARCHAR,
    number INTEGER, status VARCHAR, detail VARCHAR, created_at TIMESTAMP, confirmed_at TIMESTAMP, ended_at TIMESTAMP
);

CREATE TABLE sweeps (
    id BIGINT, started_at TIMESTAMP, ended_at TIMESTAMP, as_of TIMESTAMP, acting BOOLEAN, lines_read BIGINT,
    incidents INTEGER, sends INTEGER, exit_status INTEGER
);
