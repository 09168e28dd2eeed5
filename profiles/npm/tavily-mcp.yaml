listing: { name: tavily, publisher: Tavily }
description: Web search, extraction and crawling with Tavily
checked: ["0.2.22"]
evidence: >-
  build/index.js sets its fields once, and each tool makes requests from its arguments. The process's random id goes to
  the service in a header, and is in no answer. It starts no program. It loads .env from its folder. Research starts a
  job at the service, so it is not claimed read-only.
stateless: true
runsPrograms: false
sameLists: true
readOnly: [tavily_search, tavily_extract, tavily_crawl, tavily_map]
variables:
  TAVILY_API_KEY: { description: "An API key, which all but search and extraction need", secret: true }
  DEFAULT_PARAMETERS: { description: "Defaults for searches, as JSON" }
test:
  env: { TAVILY_API_KEY: tvly-test }
  otherEnv: { DEFAULT_PARAMETERS: '{"max_results": 7}' }
  hosts: [api.tavily.com]
  site:
    POST /*: { results: [{ title: Fruit, url: $SITE, content: $REQUEST }] }
  a:
    - { call: tavily_search, with: { query: apples, include_domains: [example.com] }, expect: [apples, example.com] }
    - { call: tavily_extract, with: { urls: ["https://example.com/apples"] }, expect: [POST /extract] }
  b:
    - { call: tavily_search, with: { query: pears }, expect: [pears] }
    - { call: tavily_search, with: { query: plums }, expect: [plums] }
