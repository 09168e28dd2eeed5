listing: { name: aws-docs, publisher: Amazon Web Services }
description: Searches and reads the AWS documentation
checked: ["1.2.3"]
evidence: >-
  Each tool in server_aws.py, server_aws_cn.py and server_utils.py reads from AWS with a new asynchronous HTTP client.
  The process keeps a random session id and its last three search results, but only to tag later requests to AWS; no
  answer is built from them. It opens no file and starts no program. Its tools depend on the partition.
stateless: true
usesFolder: false
runsPrograms: false
readOnly: [read_documentation, read_sections, search_table, search_documentation, recommend]
variables:
  AWS_DOCUMENTATION_PARTITION: { description: "aws, or aws-cn for the China regions" }
test:
  bin: awslabs.aws-documentation-mcp-server
  hosts: [docs.aws.amazon.com, proxy.search.docs.aws.com, api.contentrecs.docs.aws.com]
  site:
    POST /search:
      queryId: first
      suggestions:
        - textExcerptSuggestion: { title: Buckets, link: "https://docs.aws.amazon.com/s3.html", summary: $REQUEST }
    GET /s3.html: >-
      <html><body><main><h1>Buckets</h1><h2>Limits</h2><p>Names are global.</p>
      <table><tr><th>Quota</th><th>Value</th></tr><tr><td>Tags</td><td>fifty</td></tr></table></main></body></html>
    GET /v1/recommendations:
      similar: { items: [{ url: "https://docs.aws.amazon.com/efs.html", assetTitle: File systems }] }
  varying: ["session=%-*-*-*-%"]
  # B reads the page that A's search found.
  a:
    - { call: search_documentation, with: { search_phrase: buckets }, expect: [s3.html] }
    - { call: recommend, with: { url: "https://docs.aws.amazon.com/s3.html" }, expect: [File systems] }
    - { call: read_documentation, with: { url: "https://docs.aws.amazon.com/gone.html" }, fails: true, expect: ["404"] }
  b:
    - { call: read_documentation, with: { url: "https://docs.aws.amazon.com/s3.html" }, expect: [Names are global] }
    - call: read_sections
      with: { url: "https://docs.aws.amazon.com/s3.html", section_titles: [Limits] }
      expect: [Names are global]
    - { call: search_table, with: { url: "https://docs.aws.amazon.com/s3.html", query: Tags }, expect: [fifty] }
