listing: { name: memory, publisher: Model Context Protocol }
description: A knowledge graph, kept in one file
checked: ["2026.8.31"]
evidence: >-
  Each tool in dist/index.js reads the whole file, and each write saves it again with no lock, so two writers can lose
  each other's changes. A relative MEMORY_FILE_PATH is resolved against the install, not the working directory. It
  starts no program, and its lists are constants.
usesFolder: false
runsPrograms: false
sameLists: true
share: all
concurrency: 1
stateOnDisk: true
reason: it rewrites one file with no lock
sandbox: {}
variables:
  MEMORY_FILE_PATH: { description: The file that holds the graph }
test:
  env: { MEMORY_FILE_PATH: $HOME/memory.jsonl }
  otherEnv: { MEMORY_FILE_PATH: $HOME/other.jsonl }
  a:
    - { call: create_entities, with: { entities: [{ name: Ada, entityType: person, observations: [likes tea] }] } }
    - { call: read_graph, expect: [likes tea] }
