listing: { name: github, publisher: Model Context Protocol }
description: GitHub's repositories, issues and pull requests
checked: ["2025.4.8"]
evidence: >-
  Each function in dist/operations makes requests to api.github.com from its arguments and the token, and no module has
  a variable that a call changes. It opens no file and starts no program. Its tools are constants, and those that get,
  list or search send only GET requests.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: ["get_*", "list_*", "search_*"]
sandbox: { network: [api.github.com] }
variables:
  GITHUB_PERSONAL_ACCESS_TOKEN: { description: A personal access token, required: true, secret: true }
test:
  env: { GITHUB_PERSONAL_ACCESS_TOKEN: test }
  hosts: [api.github.com]
  site:
    GET /repos/acme/*: { title: $REQUEST }
    POST /repos/acme/*: { title: $REQUEST }
    GET /search/*: { items: [$REQUEST] }
  a:
    - { call: get_issue, with: { owner: acme, repo: shop, issue_number: 1 }, expect: [/acme/shop/issues/1] }
    - { call: create_issue, with: { owner: acme, repo: shop, title: No apples }, expect: [POST, No apples] }
    - { call: search_code, with: { q: apples }, expect: [q=apples] }
  b:
    - { call: list_commits, with: { owner: acme, repo: blog }, expect: [/acme/blog/commits] }
    - { call: get_issue, with: { owner: nobody, repo: blog, issue_number: 2 }, fails: true, expect: [Not Found] }
    - { call: list_issues, with: { owner: acme, repo: blog }, expect: [/acme/blog/issues] }
