# The hub applies this file when it is saved. Write each secret as ${NAME}, and give its value in ../secrets.env.
http:
  publicUrl: https://localhost
servers:
  time:
    package: { pypi: mcp-server-time }
