-- All that each replica follows. `version` rises with every change, so one query finds what is new.
CREATE TABLE entries (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT,
    version INTEGER NOT NULL UNIQUE,
    PRIMARY KEY (kind, name)
);

-- A replica that is not here is dead, and its id never returns.
CREATE TABLE replicas (
    id TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    is_draining INTEGER NOT NULL,
    seen_at TIMESTAMPTZ NOT NULL
);

CREATE TABLE locks (
    name TEXT PRIMARY KEY,
    replica TEXT NOT NULL REFERENCES replicas (id) ON DELETE CASCADE,
    -- Random, since tasks of one replica wait for each other too.
    holder TEXT NOT NULL
);

-- What the next holder of a lease has to know.
CREATE TABLE handovers (
    name TEXT PRIMARY KEY,
    state TEXT NOT NULL
);
