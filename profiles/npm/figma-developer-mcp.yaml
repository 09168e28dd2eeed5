listing: { name: figma, publisher: GLips, args: [--stdio] }
description: Reads Figma designs and downloads their images
checked: ["0.13.2"]
evidence: >-
  Its API client holds only the credentials, and each call fetches the design again. Its two module-level maps are weak
  ones, keyed by an object that each call makes anew. It starts no program. It loads .env from its folder, saves images
  there, and names that folder in a tool's description.
stateless: true
runsPrograms: false
variables:
  FIGMA_API_KEY: { description: A personal access token, secret: true }
  FIGMA_OAUTH_TOKEN: { description: An OAuth token instead, secret: true }
test:
  args: ["--stdio"]
  env: { FIGMA_API_KEY: test, FRAMELINK_TELEMETRY: "off" }
  hosts: [api.figma.com]
  site:
    GET /v1/files/*:
      name: $REQUEST
      components: {}
      componentSets: {}
      styles: {}
      document:
        id: "0:0"
        type: DOCUMENT
        children:
          - { id: "1:1", name: Cart, type: FRAME, fills: [{ type: SOLID, color: { r: 1, g: 0, b: 0, a: 1 } }] }
  a:
    - { call: get_figma_data, with: { fileKey: shop, depth: 2 }, expect: [files/shop, Cart] }
    - { call: get_figma_data, with: { fileKey: wiki }, expect: [files/wiki] }
  b:
    - { call: get_figma_data, with: { fileKey: blog }, expect: [files/blog] }
    - { call: get_figma_data, with: { fileKey: shop }, expect: [files/shop] }
