listing: { name: youtube-transcript, publisher: Junpei Kawamoto }
description: Gets the transcripts of YouTube videos
checked: ["0.3.5"]
evidence: >-
  Its one tool, in __init__.py, only reads from YouTube, and its definition is fixed. It is not shared, as its requests
  block the event loop and use one cookie jar. The SDK reads a .env file in its folder.
sameLists: true
readOnly: [get_transcript]
variables:
  WEBSHARE_PROXY_USERNAME: { description: "A Webshare proxy account, where YouTube blocks the machine" }
  WEBSHARE_PROXY_PASSWORD: { description: That account's password, secret: true }
test:
  install: ["mcp<2"]
  env: { WEBSHARE_PROXY_PASSWORD: test }
  a:
    - { call: get_transcript, with: { url: $SITE/watch }, fails: true, expect: [video ID] }
