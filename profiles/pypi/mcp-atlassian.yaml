listing: { name: atlassian, publisher: sooperset }
description: Reads and edits Jira issues and Confluence pages
checked: ["0.26.2"]
evidence: >-
  No claim is made. Its tools depend on which services have credentials (servers/main.py), it confines attachments to
  its working directory (utils/io.py), it can run a command to get a credential (utils/credential_command.py), and its
  clients cache field definitions. Its reading tools carry readOnlyHint.
variables:
  JIRA_URL: { description: The address of the Jira site }
  JIRA_USERNAME: { description: "The account's email address, for Jira Cloud" }
  JIRA_API_TOKEN: { description: "An API token, for Jira Cloud", secret: true }
  JIRA_PERSONAL_TOKEN: { description: "A personal access token, for Jira Server or Data Center", secret: true }
  CONFLUENCE_URL: { description: The address of the Confluence site }
  CONFLUENCE_USERNAME: { description: "The account's email address, for Confluence Cloud" }
  CONFLUENCE_API_TOKEN: { description: "An API token, for Confluence Cloud", secret: true }
  CONFLUENCE_PERSONAL_TOKEN:
    description: A personal access token, for Confluence Server or Data Center
    secret: true
test:
  env: { JIRA_URL: $SITE, JIRA_PERSONAL_TOKEN: test }
  site:
    GET /rest/api/2/field: []
    GET /rest/api/2/issue/SHOP-1: { id: "1", key: SHOP-1, fields: { summary: Order more apples } }
  a:
    - { call: jira_get_issue, with: { issue_key: SHOP-1, comment_limit: 0 }, expect: [Order more apples] }
