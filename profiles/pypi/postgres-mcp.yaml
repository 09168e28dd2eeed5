listing: { name: postgres-pro, publisher: Crystal DBA }
description: Queries PostgreSQL, explains plans and suggests indexes
checked: ["0.4.0"]
evidence: >-
  Not stateless, though it resets each connection after use: in sql/sql_driver.py any failed query marks the one pool
  invalid, and the next call closes it under calls that are waiting for a connection. The tools in server.py depend
  only on --access-mode, and it starts no program. The SDK reads a .env file in its folder.
runsPrograms: false
sameLists: true
variables:
  DATABASE_URI: { description: "The connection URL, unless it is an argument", secret: true }
test:
  env: { DATABASE_URI: $POSTGRES }
  otherEnv: { DATABASE_URI: "$POSTGRES?application_name=other" }
  postgres: CREATE TABLE fruit AS SELECT 'apple' AS name
  a:
    - { call: execute_sql, with: { sql: SELECT name FROM fruit }, expect: [apple] }
    - { call: execute_sql, with: { sql: SELECT * FROM missing }, fails: true, expect: [does not exist] }
    - { call: list_objects, with: { schema_name: public }, expect: [fruit] }
    - { call: explain_query, with: { sql: SELECT name FROM fruit }, expect: [Seq Scan] }
