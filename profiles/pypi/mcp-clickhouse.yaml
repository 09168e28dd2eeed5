listing: { name: clickhouse, publisher: ClickHouse }
description: Runs SQL on ClickHouse
checked: ["0.7.0"]
evidence: >-
  Not stateless: metadata.py keeps the page tokens of list_tables in memory for an hour. That tool and list_databases
  only read the catalog; run_query is left out, as a variable lets it write. Variables also choose its tools, and it
  reads a .env file in its folder.
readOnly: [list_databases, list_tables]
keepsState: true
reason: it keeps page tokens in memory
variables:
  CLICKHOUSE_HOST: { description: "The server's host, unless only chDB is used" }
  CLICKHOUSE_USER: { description: The user to sign in as }
  CLICKHOUSE_PASSWORD: { description: The user's password, secret: true }
test:
  env: { CLICKHOUSE_HOST: clickhouse.example.com, CLICKHOUSE_USER: ada, CLICKHOUSE_PASSWORD: test }
