listing: { name: pandoc, publisher: Vivek Vellaiyappan Surulimuthu }
description: Converts documents between formats with Pandoc
checked: ["0.11.3"]
evidence: >-
  Its one tool, in server.py, runs pandoc from PATH on paths that may be relative, and keeps nothing. It is not shared,
  as it waits for pandoc on the event loop. The tool's definition is a literal.
sameLists: true
stateOnDisk: true
reason: it only reads and writes the files that a call names
test:
  a:
    - { call: convert-contents, with: { contents: Apples, output_format: docx }, fails: true, expect: [output_file] }
