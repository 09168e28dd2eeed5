{{- /* The hub answers under one name: that of the Ingress, or else of the Service. */}}
{{- $url := printf "http://%s.%s.svc:3000" (include "mcpyard.name" .) .Release.Namespace }}
{{- with .Values.ingress.host }}
{{- $url = printf "https://%s" . }}
{{- end }}
{{- $config := merge (deepCopy .Values.config) (dict "http" (dict "publicUrl" $url)) }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mcpyard.metadata" . | nindent 2 }}
data:
  mcpyard.yaml: |
    {{- toYaml $config | nindent 4 }}
