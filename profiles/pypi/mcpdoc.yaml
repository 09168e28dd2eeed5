listing:
  name: mcpdoc
  publisher: LangChain
  args: [--urls, { ask: URL, description: The address of an llms.txt file }]
description: Reads documentation that llms.txt files list
checked: ["0.0.10"]
evidence: >-
  Both tools in main.py only read, and it starts no program. It is not shared, as all requests use one HTTP client and
  so one cookie jar. Its sources may be relative paths or come from a file, and its instructions name them.
runsPrograms: false
readOnly: [list_doc_sources, fetch_docs]
test:
  install: ["mcp<2"]
  args: [--urls, "Shop:$SITE/llms.txt"]
  site:
    GET /llms.txt: <p>Read about apples.</p>
  a:
    - { call: list_doc_sources, with: {}, expect: [Shop] }
    - { call: fetch_docs, with: { url: $SITE/llms.txt }, expect: [Read about apples] }
