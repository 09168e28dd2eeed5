listing: { name: gitlab, publisher: Model Context Protocol }
description: GitLab's projects, files, issues and merge requests
checked: ["2025.4.25"]
evidence: >-
  Each tool in dist/index.js makes requests from its arguments and the token, and changes no variable. The two that are
  claimed read-only send only GET requests. It opens no file and starts no program, and its tools are constants.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: [get_file_contents, search_repositories]
sandbox: { network: ["${GITLAB_API_URL:-gitlab.com}"] }
variables:
  GITLAB_PERSONAL_ACCESS_TOKEN: { description: A personal access token, required: true, secret: true }
  GITLAB_API_URL: { description: The API's address on your own GitLab }
test:
  env: { GITLAB_PERSONAL_ACCESS_TOKEN: test, GITLAB_API_URL: $SITE }
  otherEnv: { GITLAB_API_URL: $SITE/other }
  site:
    GET /projects:
      - id: 1
        name: shop
        description: $REQUEST
        path_with_namespace: acme/shop
        visibility: private
        web_url: $SITE/acme/shop
        ssh_url_to_repo: ""
        http_url_to_repo: ""
        created_at: "2026-01-01"
        last_activity_at: "2026-01-01"
        default_branch: main
  a:
    - { call: search_repositories, with: { search: shop, page: 2 }, expect: [search=shop&page=2] }
    - { call: get_file_contents, with: { project_id: "7", file_path: missing.txt }, fails: true, expect: [GitLab API] }
  b:
    - { call: search_repositories, with: { search: blog }, expect: [search=blog&page=1] }
    - { call: search_repositories, with: { search: wiki }, expect: [search=wiki] }
