listing: { name: duckduckgo, publisher: Nick Clyde }
description: Searches the web with DuckDuckGo and reads pages
checked: ["0.8.0"]
evidence: >-
  Not stateless: server.py keeps rate counters, a five-minute page cache, and the table behind the ref:// tokens that
  stand for long URLs in search results. Its three tools are fixed, change nothing outside the process and start no
  program. The only path that it takes is that of a CA bundle.
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: [search, fetch_content, expand_link]
unless: [--ca-certs, DDG_CA_CERTS]
keepsState: true
reason: it keeps the links of its search results in memory
variables:
  DDG_REGION: { description: "The default region of searches, such as us-en" }
  DDG_SAFE_SEARCH: { description: "STRICT, MODERATE or OFF" }
test:
  args: [--allow-private-urls]
  env: { DDG_REGION: us-en, DDG_SAFE_SEARCH: STRICT }
  otherEnv: { DDG_REGION: jp-ja, DDG_SAFE_SEARCH: "OFF" }
  hosts: [html.duckduckgo.com]
  site:
    POST /html*: >-
      <div class="result"><h2 class="result__title"><a href="https://example.com/apples">All about apples</a></h2></div>
    GET /pears: <html><body><p>Pears ripen off the tree.</p></body></html>
  a:
    - { call: search, with: { query: apples }, expect: [All about apples] }
  b:
    - { call: fetch_content, with: { url: $SITE/pears }, expect: [ripen off the tree] }
    - { call: expand_link, with: { token: "ref://00000000" }, expect: ["00000000"] }
