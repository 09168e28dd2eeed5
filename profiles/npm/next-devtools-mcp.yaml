listing: { name: next-devtools, publisher: Vercel }
description: Finds running Next.js development servers and calls their tools
checked: ["0.4.0"]
evidence: >-
  Its four tools are constants. nextjs_index lists processes and asks each server for its tools, and nextjs_docs reads
  the project's package.json from the working directory. It looks for processes and for agent-browser with blocking
  commands, so it is not claimed to be stateless.
sameLists: true
readOnly: [nextjs_docs, nextjs_index]
unguarded: it finds a development server's port by looking into that process
test:
  env: { NEXT_TELEMETRY_DISABLED: "1" }
  otherEnv: { NEXT_DEVTOOLS_HOST: 127.0.0.1 }
  files: { package.json: '{"dependencies": {"next": "16.0.0"}}' }
  a:
    - { call: nextjs_docs, with: { topic: routing }, expect: [16.0.0] }
