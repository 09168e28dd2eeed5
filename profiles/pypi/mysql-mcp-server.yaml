listing: { name: mysql, publisher: Dana K. Williams }
description: Runs SQL on MySQL or MariaDB
checked: ["0.4.4"]
evidence: >-
  In server.py every query, resource and listing opens a connection of its own in a worker thread and closes it, so no
  variable, temporary table or lock outlives a call. The test has no MySQL server, so `stateless` rests on that reading
  and on one run against MariaDB, where none of those reached the next call and a slow query held up no other. An SSH
  tunnel runs ssh on a fixed local port, and a CA file may be relative. It looks for a .env file above its own source,
  not in its working directory. Its resources are the database's tables.
stateless: true
usesFolder: false
runsPrograms: false
unless: [MYSQL_SSH_ENABLE, MYSQL_SSL_CA]
variables:
  MYSQL_HOST: { description: "The server's host, by default localhost" }
  MYSQL_PORT: { description: "The server's port, by default 3306" }
  MYSQL_USER: { description: The user to sign in as, required: true }
  MYSQL_PASSWORD: { description: "The user's password, which may be empty", required: true, secret: true }
  MYSQL_DATABASE: { description: The default database }
test:
  bin: mysql_mcp_server
  notShown: It needs a MySQL server.
  env: { MYSQL_HOST: 127.0.0.1, MYSQL_USER: ada, MYSQL_PASSWORD: test }
  a:
    - { call: execute_sql, with: { query: SELECT 1; SELECT 2 }, expect: [Only single statements] }
    - { request: prompts/get, with: { name: analyze_table, arguments: { table_name: fruit } }, expect: [fruit] }
