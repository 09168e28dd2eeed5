listing: { name: markitdown, publisher: Microsoft }
description: Converts documents and web pages to Markdown
checked: ["0.0.1a8"]
evidence: >-
  Its one tool, in __main__.py, makes a new converter for each call and only reads the URI. It is not shared, as the
  download and the conversion run on the event loop. Some converters run exiftool or ffmpeg, and a plugin could do
  anything.
sameLists: true
readOnly: [convert_to_markdown]
unless: [MARKITDOWN_ENABLE_PLUGINS]
test:
  files: { page.html: <h1>The shop</h1> }
  a:
    - { call: convert_to_markdown, with: { uri: "file://$PROJECT/page.html" }, expect: ["# The shop"] }
    - { call: convert_to_markdown, with: { uri: "file://$PROJECT/missing.html" }, fails: true }
