listing: { name: remotion, publisher: Remotion }
description: Searches Remotion's documentation
checked: ["4.0.527"]
evidence: >-
  dist/esm/index.mjs has one tool, which makes one GET request. It reads no variable or file, and starts no program.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: [remotion-documentation]
sandbox: { network: [mcp.remotion.dev] }
test:
  hosts: [mcp.remotion.dev]
  site:
    GET /mcp/*: $REQUEST
  a:
    - { call: remotion-documentation, with: { query: audio }, expect: [query=audio] }
    - { call: remotion-documentation, with: { query: fonts }, expect: [query=fonts] }
  b:
    - { call: remotion-documentation, with: { query: video }, expect: [query=video] }
