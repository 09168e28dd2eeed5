listing: { name: context7, publisher: Upstash }
description: Looks up current documentation of libraries at Context7
checked: ["4.7.1"]
evidence: >-
  Over stdio, dist/index.js sets its module variables once, at its start and handshake. Each tool sends a request made
  from its arguments, with a context that is new for each call. The process's random id goes to the service, which uses
  it to suggest signing in only once. It starts no program and opens nothing in its folder. It asks the service which
  experimental tools a key has, so its lists vary with the key.
stateless: true
usesFolder: false
runsPrograms: false
sandbox: { network: ["${CONTEXT7_API_URL:-context7.com}"], allows: [--api-key] }
variables:
  CONTEXT7_API_KEY: { description: "An API key, for higher rate limits", secret: true }
test:
  env: { CONTEXT7_API_KEY: ctx7sk-test, CONTEXT7_API_URL: $SITE }
  site:
    GET /v2/mcp/experimental-tools: { tools: [] }
    GET /v2/libs/search: { results: [{ id: /acme/cart, title: Cart, description: $REQUEST }] }
    GET /v2/context: $REQUEST
  a:
    - { call: resolve-library-id, with: { libraryName: cart, query: totals }, expect: [libraryName=cart] }
    - { call: query-docs, with: { libraryId: /acme/cart, query: totals, language: Go }, expect: [query=totals] }
  b:
    - { call: query-docs, with: { libraryId: /acme/feed, query: paging }, expect: [query=paging] }
    - { call: query-docs, fails: true, expect: [libraryId] }
    - { call: resolve-library-id, with: { libraryName: feed, query: paging }, expect: [libraryName=feed] }
