listing: { name: redis, publisher: Redis }
description: Reads and changes data in Redis
checked: ["0.5.1"]
evidence: >-
  Not stateless: subscriptions live in common/subscription_manager.py, and most commands block the event loop. Each
  tool marked read-only sends only reading commands, or searches the documentation; those that subscribe or consume
  messages are left out. Its tools are fixed. Entra ID sign-in can run other programs, and the SDK reads a .env file in
  its folder.
sameLists: true
readOnly:
  [
    dbsize, info, client_list, type, "scan_*", get, "get_*", hget, hgetall, hexists, lrange, llen, smembers, zrange,
    xrange, json_get, vector_search_hash, hybrid_search, search_redis_documents,
  ]
variables:
  REDIS_HOST: { description: "The server's host, by default 127.0.0.1" }
  REDIS_PORT: { description: "The server's port, by default 6379" }
  REDIS_USERNAME: { description: The user to sign in as }
  REDIS_PWD: { description: The password, secret: true }
test:
  env: { REDIS_PWD: test, REDIS_DB: "0" }
  otherEnv: { REDIS_DB: "1" }
