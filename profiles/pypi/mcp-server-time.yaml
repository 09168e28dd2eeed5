listing: { name: time, publisher: Model Context Protocol }
description: Tells the time and converts it between time zones
checked: ["2026.10.19"]
evidence: >-
  Both tools in server.py compute their answer from their arguments and the clock; only the set of zone names is
  cached. It opens no file but the zone database and starts no program. Its tool descriptions name the local zone, so
  its lists depend on TZ.
stateless: true
usesFolder: false
runsPrograms: false
sandbox: { allows: [--local-timezone, TZ] }
variables:
  TZ: { description: "The zone that its tools call local, by default the system's" }
test:
  args: [--local-timezone, Europe/Lisbon]
  varying: ["#-#-#T#:#:#", "*day"]
  a:
    - call: convert_time
      with: { source_timezone: UTC, time: "12:00", target_timezone: Asia/Tokyo }
      expect: [+9.0h]
    - { call: get_current_time, with: { timezone: Asia/Tokyo }, expect: ["+09:00"] }
  b:
    - { call: get_current_time, with: { timezone: Nowhere/Land }, fails: true, expect: [Nowhere] }
    - call: convert_time
      with: { source_timezone: UTC, time: "06:00", target_timezone: Asia/Kathmandu }
      expect: [+5.75h]
