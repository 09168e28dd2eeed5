listing: { name: arxiv, publisher: Joseph Blazick }
description: Searches arXiv, and downloads and reads papers
checked: ["0.8.6"]
evidence: >-
  Not stateless: arxiv_api.py spaces all requests through one lock, and tools/download.py indexes papers in the
  background. No module starts a program. Its storage path may be relative. Its reading tools carry readOnlyHint.
runsPrograms: false
variables:
  SEMANTIC_SCHOLAR_API_KEY: { description: A key that raises the rate limit of citation_graph, secret: true }
test:
  args: [--storage-path, $HOME/papers]
  hosts: [export.arxiv.org]
  site:
    GET /api/query: >-
      <feed xmlns="http://www.w3.org/2005/Atom"><entry><id>http://arxiv.org/abs/2401.00001v1</id>
      <title>On apples</title><summary>They fall.</summary><published>2024-01-01T00:00:00Z</published>
      <author><name>Ada</name></author></entry></feed>
  a:
    - { call: get_abstract, with: { paper_id: "2401.00001" }, expect: [They fall] }
    - { call: list_papers, with: {}, expect: [papers] }
