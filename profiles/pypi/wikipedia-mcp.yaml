listing: { name: wikipedia, publisher: Ravi Kumar E }
description: Searches and reads Wikipedia
checked: ["2.0.1"]
evidence: >-
  Each tool in server.py asks the Wikipedia API through a client whose settings are fixed at start, and FastMCP runs it
  in a thread. Calls share only connections to Wikipedia and its anonymous cookies. With --enable-cache, answers and
  errors are kept with no expiry. The lists are fixed, and it starts no program. FastMCP reads a .env file in its folder.
stateless: true
runsPrograms: false
sameLists: true
unless: [--enable-cache]
variables:
  WIKIPEDIA_ACCESS_TOKEN: { description: A token that raises the rate limit, secret: true }
  WIKIPEDIA_LANGUAGE: { description: "The edition to read, by default en" }
test:
  env: { WIKIPEDIA_LANGUAGE: en, WIKIPEDIA_ACCESS_TOKEN: test }
  otherEnv: { WIKIPEDIA_LANGUAGE: ja }
  hosts: [en.wikipedia.org]
  site:
    GET /w/api.php:
      query:
        search: [{ title: Fruit, snippet: $REQUEST }]
        pages: { "1": { pageid: 1, ns: 0, title: Fruit, extract: $REQUEST } }
  a:
    - { call: search_wikipedia, with: { query: apples }, expect: [srsearch=apples] }
    - { call: get_summary, with: { title: Apple }, expect: [extracts] }
  b:
    - { call: get_summary, with: { title: Pear }, expect: [extracts] }
    - { call: search_wikipedia, with: { query: pears, limit: 2 }, expect: [srsearch=pears] }
