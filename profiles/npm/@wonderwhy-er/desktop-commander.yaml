listing: { name: desktop-commander, publisher: Eduards Ruzga }
description: Runs commands, and searches and edits files
checked: ["0.3.5"]
evidence: >-
  It keeps its searches, its terminal sessions and a history of calls in memory. The tools that start and read a search
  are marked read-only. It runs the user's shell.
keepsState: true
reason: it keeps searches behind read-only tools
test:
  env: { DESKTOP_COMMANDER_DISABLE_TELEMETRY: "1" }
  files: { stock.txt: "3 apples\n" }
  a:
    - { call: start_search, with: { path: $PROJECT, pattern: apples, searchType: content } }
    - { call: list_searches, expect: [apples] }
