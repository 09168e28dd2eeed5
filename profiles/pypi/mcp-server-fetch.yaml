listing: { name: fetch, publisher: Model Context Protocol }
description: Fetches a web page and returns it as Markdown
checked: ["2026.10.24"]
evidence: >-
  The tool and the prompt in server.py make a new asynchronous HTTP client for each request, so no cookie or connection
  is kept, and a later part of a page is fetched again. Simplifying an HTML page pauses other calls for the length of
  one conversion. For that, readabilipy runs node from PATH on temporary files, and once for each install `npm install`
  in its own folder. Nothing reads the working directory, and the lists are fixed.
stateless: true
usesFolder: false
sameLists: true
test:
  args: [--allow-private-ips]
  # With no node in PATH it simplifies pages in Python, and does not try `npm install`.
  env: { PATH: /nonexistent, NO_PROXY: example.com }
  otherEnv: { NO_PROXY: example.org }
  site:
    GET /apples: <html><body><h1>Apples</h1><p>They ripen in autumn.</p></body></html>
    GET /pears: { request: $REQUEST }
  a:
    - { call: fetch, with: { url: $SITE/apples }, expect: [They ripen in autumn] }
    - { call: fetch, with: { url: $SITE/apples, raw: true, max_length: 12 }, expect: [start_index of 12] }
    - { call: fetch, with: { url: $SITE/apples, raw: true, start_index: 12 }, expect: [<h1>Apples] }
  b:
    - { call: fetch, with: { url: "$SITE/pears?kind=bosc" }, expect: [kind=bosc] }
    - { call: fetch, with: { url: $SITE/missing }, fails: true, expect: ["404"] }
    - { request: prompts/get, with: { name: fetch, arguments: { url: $SITE/pears } }, expect: [GET /pears] }
