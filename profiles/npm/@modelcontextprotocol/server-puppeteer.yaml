listing: { name: puppeteer, publisher: Model Context Protocol }
description: Drives a browser with Puppeteer
checked: ["2025.5.12"]
evidence: >-
  dist/index.js keeps one browser, its page, its console log and the screenshots in module variables. Puppeteer starts
  the browser as a detached child, with a temporary profile. The tools are constants, and a new process lists only the
  console log as a resource.
sameLists: true
keepsState: true
reason: it keeps a browser with its page
browser: {}
variables:
  PUPPETEER_LAUNCH_OPTIONS: { description: "Puppeteer's launch options, as JSON" }
test:
  otherEnv: { PUPPETEER_LAUNCH_OPTIONS: '{"headless": true}' }
