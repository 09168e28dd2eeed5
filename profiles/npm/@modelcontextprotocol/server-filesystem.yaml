listing: { name: filesystem, publisher: Model Context Protocol, args: ["."] }
description: Reads and writes files in the folders that it is given
checked: ["2026.8.31"]
evidence: >-
  The only state in dist/index.js and dist/lib.js is the list of allowed folders. It comes from the arguments, and no
  tool changes it. A client's roots replace it: they are resolved once, through symlinks, and empty or invalid ones
  leave the last list, so with roots it is not shared. Each tool opens its files asynchronously and closes them. It
  starts no program and reads no variable but HOME. It does use its folder, against which it resolves an argument such
  as ".".
stateless: true
keepsRoots: true
runsPrograms: false
sameLists: true
sandbox: { writesArguments: true }
test:
  args: [$PROJECT]
  roots: true
  files: { shop/stock.txt: "3 apples\n", blog/post.md: "On pears\n" }
  a:
    - { call: list_directory, with: { path: shop }, expect: [stock.txt] }
    - { call: write_file, with: { path: shop/order.txt, content: "1 plum\n" } }
    - { call: edit_file, with: { path: shop/order.txt, edits: [{ oldText: 1 plum, newText: 2 plums }] } }
    - { call: read_multiple_files, with: { paths: [shop/order.txt, shop/stock.txt] }, expect: [2 plums, 3 apples] }
    - { call: list_allowed_directories, expect: [$PROJECT] }
  b:
    - { call: read_text_file, with: { path: $PROJECT/blog/post.md }, expect: [On pears] }
    - { call: create_directory, with: { path: blog/old } }
    - { call: move_file, with: { source: blog/post.md, destination: blog/old/post.md } }
    - { call: search_files, with: { path: blog, pattern: "**/*.md" }, expect: [old/post.md] }
    - { call: list_directory, with: { path: $HOME }, fails: true, expect: [Access denied] }
