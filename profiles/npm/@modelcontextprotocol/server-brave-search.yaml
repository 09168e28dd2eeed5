listing: { name: brave-reference, publisher: Model Context Protocol }
description: Web and local search with Brave, in the reference server
checked: ["0.6.2"]
evidence: >-
  dist/index.js counts its requests and refuses a second one within a second, so sessions on one process would fail each
  other's calls. It is therefore not stateless. Both tools send only GET requests. It opens no file and starts no
  program, and its tools are constants.
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: ["brave_*_search"]
sandbox: { network: [api.search.brave.com] }
variables:
  BRAVE_API_KEY: { description: A Brave Search API key, required: true, secret: true }
test:
  env: { BRAVE_API_KEY: test }
  hosts: [api.search.brave.com]
  site:
    GET /res/v1/web/search: { web: { results: [{ title: $REQUEST }] } }
  a:
    - { call: brave_web_search, with: { query: apples }, expect: [q=apples] }
