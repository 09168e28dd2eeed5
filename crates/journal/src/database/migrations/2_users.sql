-- The user becomes part of what tells one series from another.
ALTER TABLE series RENAME TO old_series;

CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    outcome INTEGER NOT NULL,
    client TEXT NOT NULL,
    server TEXT NOT NULL,
    words TEXT NOT NULL,
    is_action INTEGER NOT NULL,
    name TEXT NOT NULL,
    called_as TEXT NOT NULL,
    error TEXT NOT NULL,
    user_name TEXT NOT NULL,
    UNIQUE (client, server, name, called_as, outcome, error, is_action, user_name)
) STRICT;

INSERT INTO series SELECT *, '' FROM old_series;
DROP TABLE old_series;
