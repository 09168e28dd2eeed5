{{- $database := .Values.database.existingSecret }}
{{- if and (gt (int .Values.replicas) 1) (not $database) }}
{{- fail "More than one replica needs PostgreSQL. Set database.existingSecret to a Secret with MCPYARD_DATABASE_URL and MCPYARD_SECRET_KEY." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mcpyard.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $database }}
    # A replica that stops needs another to take its clients.
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- else }}
    # Only one hub can use a data directory, so the old pod ends before the new one starts.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "mcpyard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "mcpyard.selector" . | nindent 8 }}
    spec:
      # Servers run in this pod, and have no business with the cluster's API.
      automountServiceAccountToken: false
      # A Service named mcpyard would set MCPYARD_PORT to an address.
      enableServiceLinks: false
      {{- /* A replica may use up the timeout twice: to hand over its clients, and for the calls that it has forwarded. */}}
      {{- $timeouts := mul .Values.shutdown.timeoutSeconds (ternary 1 2 (empty $database)) }}
      terminationGracePeriodSeconds: {{ add .Values.shutdown.drainSeconds $timeouts 15 }}
      {{- $hasUserNamespace := eq (toString .Values.sandbox) "true" }}
      {{- if $hasUserNamespace }}
      hostUsers: false
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would walk every install, and open the hub's 0600 files to the group.
        fsGroupChangePolicy: OnRootMismatch
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- if $database }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "mcpyard.selector" . | nindent 14 }}
      initContainers:
        # Otherwise the runtime would make the data directory, as root, to mount the shared volume in it.
        - name: data-directory
          image: {{ include "mcpyard.image" . | quote }}
          command: [mkdir, -p, -m, "700", /data/hub]
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: cache, mountPath: /data }
      {{- end }}
      containers:
        - name: mcpyard
          image: {{ include "mcpyard.image" . | quote }}
          ports:
            - { name: http, containerPort: 3000 }
          env:
            - { name: MCPYARD_LOG_FORMAT, value: json }
            - { name: MCPYARD_DRAIN_DELAY, value: "{{ .Values.shutdown.drainSeconds }}s" }
            - { name: MCPYARD_SHUTDOWN_TIMEOUT, value: "{{ .Values.shutdown.timeoutSeconds }}s" }
            {{- if $database }}
            {{- range list "MCPYARD_DATABASE_URL" "MCPYARD_SECRET_KEY" }}
            - { name: {{ . }}, valueFrom: { secretKeyRef: { name: {{ quote $database }}, key: {{ . }} } } }
            {{- end }}
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            - { name: MCPYARD_ADVERTISE_URL, value: "http://$(POD_IP):3000" }
            {{- end }}
            {{- if .Values.database.caSecret }}
            # Either variable replaces the system's roots, so the first names those again.
            - { name: SSL_CERT_FILE, value: /etc/ssl/certs/ca-certificates.crt }
            - { name: SSL_CERT_DIR, value: /etc/database-ca }
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          {{- with .Values.existingSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: { name: {{ quote . }} }
            {{- end }}
          {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            {{- if .Values.sandbox }}
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
            {{- if $hasUserNamespace }}
            procMount: Unmasked
            {{- end }}
            {{- else }}
            seccompProfile: { type: RuntimeDefault }
            {{- end }}
          volumeMounts:
            - { name: config, mountPath: /config, readOnly: true }
            {{- if $database }}
            - { name: cache, mountPath: /data }
            - { name: data, mountPath: /data/hub/shared }
            {{- else }}
            - { name: data, mountPath: /data }
            {{- end }}
            {{- if .Values.database.caSecret }}
            - { name: database-ca, mountPath: /etc/database-ca, readOnly: true }
            {{- end }}
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: {{ include "mcpyard.name" . }} }
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "mcpyard.claim" .) }}
        {{- if $database }}
        - name: cache
          emptyDir: {}
        {{- end }}
        {{- with .Values.database.caSecret }}
        - name: database-ca
          secret: { secretName: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] }
        {{- end }}
        - name: tmp
          emptyDir: {}
