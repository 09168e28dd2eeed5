{{- with .Values.serviceMonitor }}
{{- if .keySecret }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "mcpyard.metadata" $ | nindent 2 }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "mcpyard.selector" $ | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      authorization:
        credentials: { name: {{ quote .keySecret }}, key: token }
{{- end }}
{{- end }}
