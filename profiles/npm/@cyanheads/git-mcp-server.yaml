listing: { name: cyanheads-git, publisher: Casey Hand }
description: Runs git commands in a repository that the session chooses
checked: ["2.15.3"]
evidence: >-
  git_set_working_dir stores a folder in memory, under one key for the whole process, and every later call uses it.
  Sessions on one process would commit to each other's repositories. It runs git, and so the project's hooks.
share: session
reason: it keeps one working directory for all of its calls
test:
  env: { MCP_TRANSPORT_TYPE: stdio, GIT_SIGN_COMMITS: "false" }
  git: true
  files: { notes.txt: "3 apples\n" }
  a:
    - { call: git_set_working_dir, with: { path: $PROJECT } }
    - { call: git_log, expect: [First commit] }
  b:
    - { call: git_log, fails: true, expect: [working directory] }
