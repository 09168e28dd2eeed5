listing: { name: excel, publisher: Haris Musa, args: [stdio, --allow-dir, .] }
description: Reads and edits Excel workbooks
checked: ["2.2.2"]
evidence: >-
  Each tool opens its workbook through workspace.py, and saves and closes it before it returns; the only caches are of
  pure functions. All edits take turns on one lock, and a workbook may have millions of cells. It
  starts no program. --allow-dir may be relative, and variables choose its tools.
runsPrograms: false
stateless: true
blocks: true
reason: it makes one edit at a time
variables:
  EXCEL_FILES_PATH: { description: The folders that it may use }
test:
  args: [stdio, --allow-dir, .]
  a:
    - { call: create_workbook, with: { path: apples.xlsx, sheets: [Stock] } }
    - { call: write_range, with: { path: apples.xlsx, sheet: Stock, at: A1, rows: [[Gala, 7]] } }
    - { call: read_range, with: { path: apples.xlsx, sheet: Stock }, expect: [Gala] }
    - { call: describe_workbook, with: { path: apples.xlsx }, expect: [Stock] }
  b:
    - { call: create_workbook, with: { path: pears.xlsx, sheets: [Orders] } }
    - { call: read_range, with: { path: pears.xlsx, sheet: Stock }, fails: true, expect: [Stock] }
    - { call: write_range, with: { path: pears.xlsx, sheet: Orders, at: A1, rows: [[Bosc, 3]] } }
    - { call: read_range, with: { path: pears.xlsx, sheet: Orders }, expect: [Bosc] }
