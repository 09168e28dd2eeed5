listing: { name: notion, publisher: Notion }
description: Notion's pages, databases and comments
checked: ["2.7.0"]
evidence: >-
  src/openapi-mcp-server/mcp/proxy.ts builds its tools once, from an OpenAPI file in the install. Each call is one
  request made from its arguments, and assigns no field. No operation uploads a file, and it starts no program. It
  marks only GET operations read-only, though a search and a query are POST requests that change nothing.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: [API-post-search, API-query-data-source]
sandbox: { network: ["${BASE_URL:-api.notion.com}"] }
variables:
  NOTION_TOKEN: { description: An integration's token, secret: true }
  OPENAPI_MCP_HEADERS: { description: "Request headers as JSON, in place of the token", secret: true }
test:
  env: { NOTION_TOKEN: ntn_test, BASE_URL: $SITE }
  otherEnv: { BASE_URL: $SITE/other, OPENAPI_MCP_HEADERS: '{"Authorization": "Bearer other"}' }
  site:
    POST /v1/search: { sent: $REQUEST }
    GET /v1/pages/p*: { sent: $REQUEST }
    PATCH /v1/pages/p*: { sent: $REQUEST }
  a:
    - { call: API-post-search, with: { query: apples, page_size: 5 }, expect: [apples] }
    - { call: API-patch-page, with: { page_id: p1, in_trash: true }, expect: [PATCH /v1/pages/p1] }
  b:
    - { call: API-post-search, with: { query: pears }, expect: [pears] }
    - { call: API-retrieve-a-page, with: { page_id: p2 }, expect: [GET /v1/pages/p2] }
