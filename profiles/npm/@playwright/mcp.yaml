listing: { name: playwright, publisher: Microsoft }
description: Drives a browser with Playwright
checked: ["0.0.88"]
evidence: >-
  A process holds one browser with its tabs, which tools marked read-only start and read. The browser's profile follows
  the root or the folder, and two processes cannot use one profile. With the extension, the browser is the user's own.
  Each option can also be given as a variable.
share: session
keepsState: true
reason: each client needs a browser of its own
browser: { unless: ["--extension", PLAYWRIGHT_MCP_EXTENSION] }
isolation:
  flag: "--isolated"
  unless:
    - "--isolated"
    - "--user-data-dir"
    - "--config"
    - "--cdp-endpoint"
    - "--extension"
    - PLAYWRIGHT_MCP_ISOLATED
    - PLAYWRIGHT_MCP_USER_DATA_DIR
    - PLAYWRIGHT_MCP_CONFIG
    - PLAYWRIGHT_MCP_CDP_ENDPOINT
    - PLAYWRIGHT_MCP_EXTENSION
test:
  args: ["--headless", "--isolated"]
