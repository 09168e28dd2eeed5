# Every key of the server file.
servers:
  time:
    package: { pypi: "mcp-server-time[cli]" } # the hub owns the version
    stateless: true
  memory:
    package:
      npm: "@modelcontextprotocol/server-memory"
      version: 2026.8.31
      bin: mcp-server-memory
      allowScripts: true
    share: all
    concurrency: 1
    sandbox: { read: [~/notes], write: ["${workspace}"], network: ["*.example.com", "db.example.com:5432"] }
    approve: changes

  # Files in the café's folder.
  files:
    title: Café files
    command: /opt/My Tools/files-server
    args:
    - ${workspace}
    - 1.10
    cwd: ~/café
    # The token is in .env.
    env: { TOKEN: "${FILES_TOKEN}", MODE: "${FILES_MODE:-read}", DEBUG: true }
    passEnv: [SSH_AUTH_SOCK, "AWS_*"]
    watch: [server.py, "src/**/*.{js,ts}"]
    projects: [~/code/shop]
    tools: { allow: ["*_file"], deny: ["delete_*"], readOnly: ["read_*"] }
    idleTimeout: never # it holds a lock
    startTimeout: 1m 30s
    callTimeout: 2h
    lazy: false
    roots: true
    enabled: false
  search:
    url: https://search.example.com/mcp
    transport: sse
    headers: { Authorization: "Bearer ${SEARCH_TOKEN}" }
    oauth:
      clientId: 12345
      clientSecret: ${SEARCH_SECRET}
      clientMetadataUrl: https://example.com/client.json
      scopes: [read]
      callbackPort: 8765
      grant: client_credentials
      privateKey: ${SEARCH_KEY}
      issuer: https://id.example.com
      resource: false
      params: { audience: search }
  tracker:
    url: https://tracker.example.com/mcp
    oauth: { perUser: true }

secrets:
  SEARCH_TOKEN: { command: [op, read, "op://dev/search/token"], ttl: 1h }

# Settings of the hub.
updates: { checkEvery: 12h, nightly: "02:00", minAge: 1w }
activity: { maxAge: 7d, maxSize: 50MB }
http: { publicUrl: "https://mcp.example.com" }
limits: { memory: 4GB, processes: 10, processesPerKey: 5, parallelStarts: 2 }
auth:
  oidc:
    issuer: https://id.example.com
    clientId: mcpyard
    clientSecret: ${OIDC_SECRET}
    scopes: [email, offline_access]
    groupsClaim: roles
    params: { prompt: select_account }
  roles:
    platform: { groups: [platform], admin: true, edit: true }
    engineers:
      emails: ["*@Example.com"]
      users: [Ana]
      servers: [files, tracker]
      allow: ["files-*", "tracker-*"]
      deny: ["files-write_*"]
      callsPerMinute: 600
  acceptSharedFiles: true
