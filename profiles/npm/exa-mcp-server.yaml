listing: { name: exa, publisher: Exa Labs }
description: Web search and page contents from Exa
checked: ["3.7.0"]
evidence: >-
  In its own part of dist/stdio.cjs, the only module variable that a call assigns caches a file of the install. Each
  tool makes requests from its arguments, and research and agent runs are kept by the service, under ids that the caller
  holds. It starts no program and opens nothing in its folder. Variables choose its tools, so its lists vary.
stateless: true
usesFolder: false
runsPrograms: false
variables:
  EXA_API_KEY: { description: An API key, required: true, secret: true }
  ENABLED_TOOLS: { description: "The tools to offer, separated by commas" }
test:
  env: { EXA_API_KEY: test }
  hosts: [api.exa.ai]
  site:
    POST /*: { results: [{ title: Fruit, url: $SITE, text: $REQUEST }] }
  a:
    - { call: web_search_exa, with: { query: apples, numResults: 3 }, expect: [apples] }
    - { call: web_fetch_exa, with: { urls: ["https://example.com/apples"] }, expect: [POST /contents] }
  b:
    - { call: web_search_exa, with: { query: pears }, expect: [pears] }
    - { call: web_search_exa, with: { query: plums }, expect: [plums] }
