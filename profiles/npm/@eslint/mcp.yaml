listing: { name: eslint, publisher: ESLint }
description: Lints files with ESLint
checked: ["0.3.17"]
evidence: >-
  src/mcp-server.js lints in its own process, which blocks other calls, and Node keeps the project's plugins loaded, so
  it is not claimed to be stateless. It finds the configuration from its folder, and plugins may run programs. Its one
  tool is a constant, and applies no fixes.
sameLists: true
readOnly: [lint-files]
test:
  files:
    eslint.config.mjs: 'export default [{ rules: { "no-var": "error" } }];'
    cart.js: "var total = 0;\n"
  a:
    - { call: lint-files, with: { filePaths: [$PROJECT/cart.js] }, expect: [no-var] }
