-- All that events have in common. A text that does not apply is empty.
CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    -- The ids of its oldest and newest events. Pruning may have deleted the oldest.
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    outcome INTEGER NOT NULL,
    client TEXT NOT NULL,
    server TEXT NOT NULL,
    -- Its texts in lower case, for search. SQLite itself folds only ASCII.
    words TEXT NOT NULL,
    is_action INTEGER NOT NULL,
    name TEXT NOT NULL,
    called_as TEXT NOT NULL,
    error TEXT NOT NULL,
    UNIQUE (client, server, name, called_as, outcome, error, is_action)
) STRICT;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at_millis INTEGER NOT NULL,
    series INTEGER NOT NULL,
    micros INTEGER NOT NULL
) STRICT;

CREATE INDEX events_by_series ON events (series);

-- The clients and servers that can be filtered by, each with the id of its newest event.
CREATE TABLE names (
    role TEXT NOT NULL,
    name TEXT NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (role, name)
) STRICT, WITHOUT ROWID;

-- Each server's calls by quarter hour, for the charts.
CREATE TABLE buckets (
    server TEXT NOT NULL,
    start INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    errors INTEGER NOT NULL,
    total_micros INTEGER NOT NULL,
    slowest_micros INTEGER NOT NULL,
    PRIMARY KEY (start, server)
) STRICT, WITHOUT ROWID;
