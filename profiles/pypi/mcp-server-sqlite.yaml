listing:
  name: sqlite
  publisher: Model Context Protocol
  args: [--db-path, { ask: DATABASE, description: The SQLite file }]
description: Queries and changes one SQLite database
checked: ["2025.4.25"]
evidence: >-
  Not stateless: append_insight adds to a memo that lives in memory, and queries run on the event loop. In server.py,
  read_query takes one statement that starts with SELECT, and list_tables and describe_table read the schema. The lists
  are literals, and it starts no program. Its default database is in its working directory.
runsPrograms: false
sameLists: true
readOnly: [read_query, list_tables, describe_table]
test:
  install: ["mcp<2"]
  args: [--db-path, $HOME/shop.db]
  a:
    - { call: create_table, with: { query: CREATE TABLE fruit (name) }, expect: [created] }
    - { call: write_query, with: { query: INSERT INTO fruit VALUES ('apple') }, expect: [affected_rows] }
    - { call: read_query, with: { query: DELETE FROM fruit }, expect: [Only SELECT] }
    - { call: read_query, with: { query: SELECT name FROM fruit }, expect: [apple] }
    - { call: list_tables, with: {}, expect: [fruit] }
    - { call: describe_table, with: { table_name: fruit }, expect: [notnull] }
  b:
    - { call: append_insight, with: { insight: Pears sell well } }
    - { request: resources/read, with: { uri: "memo://insights" }, expect: [Pears sell well] }
