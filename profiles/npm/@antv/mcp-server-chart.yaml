listing: { name: chart, publisher: AntV }
description: Draws charts with AntV's rendering service
checked: ["0.9.10"]
evidence: >-
  Each tool posts its arguments to the service, in build/utils/generate.js. It caches only its list of tools and their
  compiled schemas. It opens no file and starts no program. Only DISABLED_TOOLS changes its lists.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
unless: [DISABLED_TOOLS]
sandbox: { network: ["${VIS_REQUEST_SERVER:-antv-studio.alipay.com}"] }
variables:
  VIS_REQUEST_SERVER: { description: The address of your own rendering service }
test:
  env: { VIS_REQUEST_SERVER: $SITE/render }
  otherEnv: { VIS_REQUEST_SERVER: $SITE/other, SERVICE_ID: other }
  site:
    POST /render: { success: true, resultObj: $REQUEST }
  a:
    - { call: generate_pie_chart, with: { title: Stock, data: [{ category: apples, value: 3 }] }, expect: [apples] }
    - { call: generate_bar_chart, with: { data: [{ category: plums, value: 1 }] }, expect: [plums] }
  b:
    - { call: generate_pie_chart, with: { data: [{ category: pears, value: 2 }] }, expect: [pears] }
    - { call: generate_nothing, fails: true, expect: [Unknown tool] }
