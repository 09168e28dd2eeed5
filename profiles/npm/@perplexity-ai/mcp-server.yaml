listing: { name: perplexity, publisher: Perplexity }
description: Web search and researched answers from Perplexity
checked: ["1.5.2"]
evidence: >-
  The module variables of dist/server.js are constants. Each tool makes requests from its arguments, and a conversation's
  earlier messages come from the caller. It opens nothing in its folder and starts no program, and it registers the same
  tools whatever its variables say.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
sandbox: { network: ["${PERPLEXITY_BASE_URL:-api.perplexity.ai}"], allows: [PERPLEXITY_TIMEOUT_MS, PERPLEXITY_LOG_LEVEL] }
variables:
  PERPLEXITY_API_KEY: { description: An API key, required: true, secret: true }
test:
  env: { PERPLEXITY_API_KEY: test, PERPLEXITY_BASE_URL: $SITE }
  otherEnv: { PERPLEXITY_BASE_URL: $SITE/other, PERPLEXITY_TIMEOUT_MS: "1000" }
  site:
    POST /search: { results: [{ title: Fruit, url: $SITE, snippet: $REQUEST }] }
  a:
    - { call: perplexity_search, with: { query: apples, max_results: 3 }, expect: [apples] }
    - { call: perplexity_ask, with: { messages: [{ role: user, content: Why? }] }, fails: true, expect: ["404"] }
  b:
    - { call: perplexity_search, with: { query: pears }, expect: [pears] }
    - { call: perplexity_search, with: { query: plums }, expect: [plums] }
