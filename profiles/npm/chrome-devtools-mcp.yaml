listing: { name: chrome-devtools, publisher: Google }
description: Inspects and drives Chrome through its developer tools
checked: ["1.17.0"]
evidence: >-
  BrowserManager.js launches Chrome at the first call that needs it, also one marked read-only, and keeps it with its
  pages. The browser is a detached child, and locks its profile.
keepsState: true
reason: a read-only tool starts its browser
browser: {}
test:
  args: ["--headless", "--no-usage-statistics"]
  env: { CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: "1" }
