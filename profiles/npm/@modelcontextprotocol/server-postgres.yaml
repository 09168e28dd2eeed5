listing:
  name: postgres
  publisher: Model Context Protocol
  args: [{ ask: DATABASE_URL, description: "The address, as postgresql://USER:PASSWORD@HOST/NAME", secret: true }]
description: Runs SQL queries on PostgreSQL in read-only transactions
checked: ["0.6.2"]
evidence: >-
  dist/index.js keeps only a pool of connections, and runs each query on a free one in a read-only transaction that it
  then rolls back. It is not shared: what a rollback does not undo (PREPARE, a session's advisory lock, or anything
  after a COMMIT in the query) stays on that connection, so one session could release another's lock. The pool closes
  a connection after 10 idle seconds, so an idle process holds nothing. As a COMMIT also lets a query write, the tool is
  not claimed read-only. Its resources are the database's tables, so its lists vary.
stateOnDisk: true
reason: all that outlasts a query is in the database
test:
  args: [$POSTGRES]
  postgres: |
    CREATE TABLE fruit (name text); INSERT INTO fruit VALUES ('apple');
    CREATE SCHEMA old; CREATE TABLE old.fruit (name text); INSERT INTO old.fruit VALUES ('quince');
  a:
    - { call: query, with: { sql: SET search_path TO old } }
    - { call: query, with: { sql: SELECT * FROM missing }, fails: true, expect: [does not exist] }
    - { call: query, with: { sql: "SELECT set_config('app.owner', 'ada', false)" }, expect: [ada] }
    - { call: query, with: { sql: "SELECT name FROM old.fruit, pg_sleep(0.1)" }, expect: [quince] }
  b:
    - { call: query, with: { sql: SELECT name FROM fruit }, expect: [apple] }
    - { call: query, with: { sql: SHOW search_path }, expect: [public] }
    - { call: query, with: { sql: "SELECT coalesce(current_setting('app.owner', true), '') = '' AS unset" }, expect: ["true"] }
    - { call: query, with: { sql: DELETE FROM fruit }, fails: true, expect: [read-only] }
    - { request: resources/read, with: { uri: "postgres://postgres@127.0.0.1:5432/fruit/schema" }, expect: [data_type] }
