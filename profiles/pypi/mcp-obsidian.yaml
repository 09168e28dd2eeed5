listing: { name: obsidian, publisher: Markus Pfundstein }
description: Reads and edits an Obsidian vault through its Local REST API plugin
checked: ["0.2.3"]
evidence: >-
  Each tool in tools.py makes a new client and keeps nothing. It is not shared, as its requests block the event loop.
  The tools marked read-only send GETs or search requests (obsidian.py). The lists are fixed, and it starts no program.
  It looks for a .env file above its own source, not in its working directory.
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: ["obsidian_list_*", "obsidian_get_*", "obsidian_*_search", obsidian_search_by_tag, obsidian_batch_get_file_contents]
stateOnDisk: true
reason: all that it changes is in the vault
variables:
  OBSIDIAN_API_KEY: { description: The key from the plugin's settings, required: true, secret: true }
  OBSIDIAN_HOST: { description: "The plugin's host, by default 127.0.0.1" }
  OBSIDIAN_PORT: { description: "The plugin's port, by default 27124" }
test:
  env: { OBSIDIAN_API_KEY: test, OBSIDIAN_HOST: vault.example.com, OBSIDIAN_PORT: "443" }
  hosts: [vault.example.com]
  site:
    GET /vault/: { files: [apples.md] }
    POST /vault/apples.md: {}
    POST /search/simple/: [{ filename: $REQUEST }]
  a:
    - { call: obsidian_list_files_in_vault, with: {}, expect: [apples.md] }
    - { call: obsidian_simple_search, with: { query: pears }, expect: [query=pears] }
    - { call: obsidian_append_content, with: { filepath: apples.md, content: Gala }, expect: [appended] }
