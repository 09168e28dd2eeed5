listing: { name: git, publisher: Model Context Protocol }
description: Reads and changes local git repositories
checked: ["2026.10.19"]
evidence: >-
  Each tool in server.py opens the repository anew and keeps nothing, and the twelve tools are fixed. Every
  call holds the process-wide _GIT_LOCK, and git_commit and git_checkout run the repository's hooks under
  it, so a slow hook blocks the process. It runs git from PATH, and repo_path may be relative.
stateless: true
sameLists: true
blocks: true
reason: it runs one git command at a time
test:
  git: true
  env: { GIT_AUTHOR_NAME: Ada, GIT_COMMITTER_NAME: Ada }
  otherEnv: { GIT_AUTHOR_NAME: Grace }
  files: { notes.txt: "Buy apples\n" }
  varying: ["Commit: %", "Date: #-#-# #:#:#"]
  a:
    - { call: git_create_branch, with: { repo_path: ., branch_name: draft }, expect: [draft] }
    - { call: git_branch, with: { repo_path: ., branch_type: local }, expect: [draft] }
    - { call: git_checkout, with: { repo_path: ., branch_name: missing }, fails: true }
  b:
    - { call: git_status, with: { repo_path: $PROJECT }, expect: [On branch main] }
    - { call: git_show, with: { repo_path: ., revision: "main:notes.txt" }, expect: [Buy apples] }
    - { call: git_log, with: { repo_path: . }, expect: [Commit history] }
