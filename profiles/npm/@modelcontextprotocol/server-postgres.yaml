description: Runs SQL queries on PostgreSQL in read-only transactions
checked: ["0.6.2"]
evidence: >-
  dist/index.js keeps only a pool of connections. Each query takes any free one, and runs in a read-only transaction
  that is then rolled back, which undoes SET too. What a rollback does not undo (PREPARE, a session's advisory lock, or
  anything after a COMMIT in the query) stays on that connection until it has been idle for 10 seconds, and another
  session can meet it there; give an entry that uses those `share: session`. As a COMMIT also lets a query write, the
  tool is not claimed read-only. Its resources are the database's tables, so its lists vary. It starts no program, and
  opens no file but a certificate that the URL names, whose path must then be absolute.
stateless: true
usesFolder: false
runsPrograms: false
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
