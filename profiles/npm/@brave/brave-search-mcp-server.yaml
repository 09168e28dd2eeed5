listing: { name: brave, publisher: Brave Software }
description: Web, news, image and local search with Brave
checked: ["2.2.2"]
evidence: >-
  Its settings are assigned once, in dist/config.js, and it counts no requests. Each tool makes requests from its
  arguments, and a summary's key is held by the caller. It starts no program. It loads .env from its folder, and
  variables choose its tools.
stateless: true
runsPrograms: false
variables:
  BRAVE_API_KEY: { description: A Brave Search API key, secret: true }
  BRAVE_API_KEY_FILE: { description: A file that holds the key instead }
test:
  env: { BRAVE_API_KEY: test }
  hosts: [api.search.brave.com]
  site:
    GET /res/v1/web/search: { web: { results: [{ title: Fruit, url: $SITE, description: $REQUEST }] } }
  a:
    - { call: brave_web_search, with: { query: apples, count: 3 }, expect: [q=apples] }
    - { call: brave_news_search, with: { query: apples }, fails: true, expect: ["404"] }
  b:
    - { call: brave_web_search, with: { query: pears }, expect: [q=pears] }
    - { call: brave_web_search, with: { query: plums }, expect: [q=plums] }
