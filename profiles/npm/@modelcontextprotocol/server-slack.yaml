listing: { name: slack, publisher: Model Context Protocol }
description: Reads and posts Slack messages as a bot
checked: ["2025.4.25"]
evidence: >-
  The client in dist/index.js holds only its headers. Each tool makes requests to slack.com from its arguments, and
  those that get or list send only GET requests. It opens no file and starts no program, and its tools are constants.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: ["slack_get_*", "slack_list_*"]
sandbox: { network: [slack.com], allows: [SLACK_TEAM_ID, SLACK_CHANNEL_IDS] }
variables:
  SLACK_BOT_TOKEN: { description: The bot's OAuth token, required: true, secret: true }
  SLACK_TEAM_ID: { description: The workspace's id, required: true }
  SLACK_CHANNEL_IDS: { description: "The channels to list, separated by commas" }
test:
  env: { SLACK_BOT_TOKEN: xoxb-test, SLACK_TEAM_ID: T1 }
  otherEnv: { SLACK_TEAM_ID: T2, SLACK_CHANNEL_IDS: C1 }
  hosts: [slack.com]
  site:
    GET /api/*: { ok: true, sent: $REQUEST }
    POST /api/*: { ok: true, sent: $REQUEST }
  a:
    - { call: slack_list_channels, with: { cursor: second }, expect: [cursor=second] }
    - { call: slack_post_message, with: { channel_id: C1, text: Apples are in }, expect: [Apples are in] }
  b:
    - { call: slack_list_channels, expect: [team_id=T1] }
    - { call: slack_get_channel_history, with: { channel_id: C2 }, expect: [channel=C2] }
