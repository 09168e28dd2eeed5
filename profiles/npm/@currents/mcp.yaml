listing: { name: currents, publisher: Currents }
description: Test runs and their results from Currents
checked: ["2.1.1"]
evidence: >-
  Each tool makes requests from its arguments through build/lib/request.js, and no module has a variable that a call
  changes. They all read. It opens nothing in its folder and starts no program, and its tools are constants.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: ["currents-get-*"]
sandbox: { network: ["${CURRENTS_API_URL:-api.currents.dev}"] }
variables:
  CURRENTS_API_KEY: { description: An API key, required: true, secret: true }
test:
  env: { CURRENTS_API_KEY: test, CURRENTS_API_URL: $SITE }
  site:
    GET /runs/*: { sent: $REQUEST }
    GET /projects: { data: [{ name: shop }], has_more: false }
  a:
    - { call: currents-get-run-details, with: { runId: r1 }, expect: [/runs/r1] }
    - { call: currents-get-projects, expect: [shop] }
  b:
    - { call: currents-get-run-details, with: { runId: r2 }, expect: [/runs/r2] }
    - { call: currents-get-run-details, with: { runId: r3 }, expect: [/runs/r3] }
