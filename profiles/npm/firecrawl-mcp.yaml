listing: { name: firecrawl, publisher: Firecrawl }
description: Scrapes, crawls and searches the web with Firecrawl
checked: ["3.47.0"]
evidence: >-
  dist/index.js imports nothing that starts a program. It loads .env from its folder and can upload a local file. It has
  module-level caches of tokens and failed jobs, and is not claimed to be stateless.
runsPrograms: false
variables:
  FIRECRAWL_API_KEY: { description: An API key, secret: true }
  FIRECRAWL_API_URL: { description: The address of your own Firecrawl }
test:
  env: { FIRECRAWL_API_KEY: fc-test, FIRECRAWL_API_URL: $SITE }
  site:
    POST /v2/scrape: { success: true, data: { markdown: $REQUEST } }
  a:
    - { call: firecrawl_scrape, with: { url: "https://example.com/apples" }, expect: [example.com/apples] }
