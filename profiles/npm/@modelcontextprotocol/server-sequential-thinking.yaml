listing: { name: sequential-thinking, publisher: Model Context Protocol }
description: Records the numbered steps of a line of reasoning
checked: ["2026.8.31"]
evidence: >-
  Its one tool is marked read-only, but appends to a history in dist/lib.js, and answers with that history's length and
  branches. It opens no file in its folder, starts no program, and its tool is a constant.
usesFolder: false
runsPrograms: false
sameLists: true
share: session
keepsState: true
reason: it keeps state behind a read-only tool
sandbox: { allows: [DISABLE_THOUGHT_LOGGING] }
test:
  otherEnv: { DISABLE_THOUGHT_LOGGING: "true" }
  a:
    - call: sequentialthinking
      with: { thought: Count the apples, thoughtNumber: 1, totalThoughts: 2, nextThoughtNeeded: true }
    - call: sequentialthinking
      with: { thought: There are three, thoughtNumber: 2, totalThoughts: 2, nextThoughtNeeded: false }
      expect: ["thoughtHistoryLength: 2"]
  b:
    - call: sequentialthinking
      with: { thought: Pears are ripe, thoughtNumber: 1, totalThoughts: 1, nextThoughtNeeded: false }
      expect: ["thoughtHistoryLength: 1"]
