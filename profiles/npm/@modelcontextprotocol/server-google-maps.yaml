listing: { name: google-maps, publisher: Model Context Protocol }
description: Places, directions and geocoding from Google Maps
checked: ["0.6.2"]
evidence: >-
  Each tool in dist/index.js makes one GET request to maps.googleapis.com from its arguments and the key. It changes no
  variable, opens no file and starts no program, and its tools are constants.
stateless: true
usesFolder: false
runsPrograms: false
sameLists: true
readOnly: ["maps_*"]
sandbox: { network: [maps.googleapis.com] }
variables:
  GOOGLE_MAPS_API_KEY: { description: An API key, required: true, secret: true }
test:
  env: { GOOGLE_MAPS_API_KEY: test }
  hosts: [maps.googleapis.com]
  site:
    GET /maps/api/geocode/json:
      status: OK
      results: [{ formatted_address: $REQUEST, place_id: p1, geometry: { location: { lat: 1, lng: 2 } } }]
  a:
    - { call: maps_geocode, with: { address: Lisbon }, expect: [address=Lisbon] }
    - { call: maps_reverse_geocode, with: { latitude: 38, longitude: 9 }, expect: [latlng=38] }
  b:
    - { call: maps_geocode, with: { address: Oslo }, expect: [address=Oslo] }
    - { call: maps_geocode, with: { address: Bergen }, expect: [address=Bergen] }
