listing: { name: calculator, publisher: He Jie }
description: Evaluates arithmetic expressions
checked: ["0.2.1"]
evidence: >-
  Its one tool, in calculator.py, evaluates operators and functions of the math module, and touches nothing else. It is
  not shared, as it computes on the event loop with no bound, so one huge power would stall every session. The SDK
  reads a .env file in its folder.
runsPrograms: false
sameLists: true
readOnly: [calculate]
test:
  a:
    - { call: calculate, with: { expression: 2 ^ 10 + sqrt(9) }, expect: ["1027"] }
    - { call: calculate, with: { expression: apples }, fails: true, expect: [Unknown identifier] }
