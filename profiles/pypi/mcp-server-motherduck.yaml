listing:
  name: motherduck
  publisher: MotherDuck
  args: [--db-path, { ask: DATABASE, description: "A DuckDB file, or md: for MotherDuck" }]
description: Runs SQL on DuckDB files and MotherDuck
checked: ["1.1.0"]
evidence: >-
  Except for a local file opened read-only, database.py keeps one connection for good, with its temporary tables,
  settings and file lock, and without --read-write execute_query is marked read-only. Its instructions name the
  database, and SQL can use relative paths.
keepsState: true
reason: its connection keeps temporary tables behind a read-only tool
variables:
  MOTHERDUCK_TOKEN: { description: "An access token, for an md: database", secret: true }
test:
  args: [--db-path, ":memory:", --read-write]
  a:
    - { call: execute_query, with: { sql: CREATE TEMP TABLE fruit AS SELECT 'apple' AS name } }
    - { call: execute_query, with: { sql: FROM fruit }, expect: [apple] }
