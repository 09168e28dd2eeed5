image:
  # Where you pushed the image. Required.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullSecrets: []

# More than one needs a database.
replicas: 1

database:
  # An existing Secret with the keys MCPYARD_DATABASE_URL and MCPYARD_SECRET_KEY. To keep the state of a release that
  # had no database, run `mcpyard migrate` first.
  existingSecret: ""
  # An existing Secret with the key ca.crt, where a private CA has signed PostgreSQL's certificate.
  caSecret: ""

# The server file. It is stored in a ConfigMap, so write each secret as ${NAME}.
config:
  servers: {}

# Existing Secrets. Each of their keys becomes a variable for ${NAME}.
existingSecrets: []
# More variables, as in a container's `env`, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []

# Lets the hub confine its servers. The pod then has a user namespace and no seccomp or AppArmor profile, which the
# `baseline` and `restricted` Pod Security levels refuse. With a database, a package that may keep files needs it.
# `guard` leaves out the user namespace, which NFS cannot serve. Servers then get the guard, but no `sandbox` block.
sandbox: false

# Installs, keys, sign-ins and servers' files. With a database it is a ReadWriteMany claim, for servers' files alone.
persistence:
  size: 10Gi
  storageClass: ""
  existingClaim: ""

resources:
  requests: { cpu: 250m, memory: 1Gi }
  # Idle servers are stopped once servers take half of this.
  limits: { memory: 4Gi }

shutdown:
  # How long the hub goes on serving after SIGTERM, while the Service stops sending it clients.
  drainSeconds: 5
  # How long open calls then have to finish. A replica first waits as long to hand its clients over.
  timeoutSeconds: 30

# 1 lets nodes be drained one pod at a time, which is a short outage where there is only one. 0 makes a drain wait until
# you delete the pod.
podDisruptionBudget:
  maxUnavailable: 1

ingress:
  # With a host, the chart makes an Ingress and sets `http.publicUrl`.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# Needs the Prometheus Operator.
serviceMonitor:
  # An existing Secret with an mcpyard key under `token`. With one, the chart makes a ServiceMonitor.
  keySecret: ""
  labels: {}

nodeSelector: {}
tolerations: []
