listing: { name: hubspot, publisher: HubSpot }
description: HubSpot's CRM objects, properties and workflows
checked: ["0.4.0"]
evidence: >-
  Its tools and prompts are registered once, whatever its variables say. Each tool holds a client with the address and
  the token, and makes requests from its arguments. It starts no program. It loads .env from its folder.
stateless: true
runsPrograms: false
sameLists: true
variables:
  PRIVATE_APP_ACCESS_TOKEN: { description: A private app's access token, required: true, secret: true }
test:
  env: { PRIVATE_APP_ACCESS_TOKEN: test, BASE_URL_OVERRIDE: $SITE }
  site:
    GET /engagements/*: { sent: $REQUEST }
    GET /automation/*: { sent: $REQUEST }
  a:
    - { call: hubspot-get-engagement, with: { engagementId: 1 }, expect: [engagements/1] }
    - { call: hubspot-get-workflow, with: { flowId: "7" }, expect: [flows/7] }
  b:
    - { call: hubspot-get-engagement, with: { engagementId: 2 }, expect: [engagements/2] }
    - { call: hubspot-list-objects, with: { objectType: deals }, fails: true, expect: ["404"] }
