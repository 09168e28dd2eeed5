image:
  # Where you pushed the image. Required.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullSecrets: []

# The server file. It is stored in a ConfigMap, so write each secret as ${NAME}.
config:
  servers: {}

# Existing Secrets. Each of their keys becomes a variable for ${NAME}.
existingSecrets: []
# More variables, as in a container's `env`, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []

# Lets the hub confine its servers. The pod then has a user namespace and no seccomp or AppArmor profile, which the
# `baseline` and `restricted` Pod Security levels refuse.
sandbox: false

# Installs, keys, sign-ins and servers' files.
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
  # How long open calls then have to finish.
  timeoutSeconds: 30

# With one replica, 1 lets a node be drained, with a short outage. 0 makes the drain wait until you delete the pod.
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
