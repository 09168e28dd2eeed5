apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mcpyard.metadata" . | nindent 2 }}
spec:
  # Only one hub can use a data directory, so the old pod ends before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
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
      terminationGracePeriodSeconds: {{ add .Values.shutdown.drainSeconds .Values.shutdown.timeoutSeconds 15 }}
      {{- if .Values.sandbox }}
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
      containers:
        - name: mcpyard
          image: "{{ required "Set image.repository to where you pushed the mcpyard image." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          ports:
            - { name: http, containerPort: 3000 }
          env:
            - { name: MCPYARD_LOG_FORMAT, value: json }
            - { name: MCPYARD_DRAIN_DELAY, value: "{{ .Values.shutdown.drainSeconds }}s" }
            - { name: MCPYARD_SHUTDOWN_TIMEOUT, value: "{{ .Values.shutdown.timeoutSeconds }}s" }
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
            procMount: Unmasked
            {{- else }}
            seccompProfile: { type: RuntimeDefault }
            {{- end }}
          volumeMounts:
            - { name: config, mountPath: /config, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: {{ include "mcpyard.name" . }} }
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "mcpyard.name" .) }}
        - name: tmp
          emptyDir: {}
