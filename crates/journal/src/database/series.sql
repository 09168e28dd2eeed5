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
    user_name TEXT NOT NULL,
    UNIQUE (client, server, name, called_as, outcome, error, is_action, user_name)
) STRICT;
