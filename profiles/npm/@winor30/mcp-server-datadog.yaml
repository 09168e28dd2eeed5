listing: { name: datadog, publisher: winor30 }
description: Datadog's logs, metrics, monitors and incidents
checked: ["1.8.0"]
evidence: >-
  build/index.js makes its API clients once, and each tool passes its arguments to one of them and keeps nothing. The
  tools that get, list or query only read. It opens no file and starts no program, and its tools are constants.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: ["get_*", "list_*", query_metrics]
sandbox: { network: ["*.${DATADOG_SITE:-datadoghq.com}"], allows: [DATADOG_SUBDOMAIN, DATADOG_STORAGE_TIER] }
variables:
  DATADOG_API_KEY: { description: An API key, required: true, secret: true }
  DATADOG_APP_KEY: { description: An application key, required: true, secret: true }
  DATADOG_SITE: { description: "The site, such as datadoghq.eu" }
test:
  env: { DATADOG_API_KEY: test, DATADOG_APP_KEY: test }
  otherEnv: { DATADOG_SITE: datadoghq.eu, DATADOG_STORAGE_TIER: flex }
  hosts: [api.datadoghq.com]
  site:
    GET /api/v1/dashboard/*: { title: $REQUEST, layout_type: ordered, widgets: [] }
    GET /api/v1/query: { message: $REQUEST }
  a:
    - { call: get_dashboard, with: { dashboardId: shop }, expect: [dashboard/shop] }
    - { call: query_metrics, with: { from: 1, to: 2, query: orders }, expect: [query=orders] }
  b:
    - { call: query_metrics, with: { from: 3, to: 4, query: views }, expect: [query=views] }
    - { call: get_dashboard, with: { dashboardId: blog }, expect: [dashboard/blog] }
