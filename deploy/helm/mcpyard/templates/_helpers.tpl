{{- define "mcpyard.name" -}}
{{ ternary .Release.Name (printf "%s-mcpyard" .Release.Name) (contains "mcpyard" .Release.Name) }}
{{- end }}

{{- define "mcpyard.selector" -}}
app.kubernetes.io/name: mcpyard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mcpyard.metadata" -}}
name: {{ include "mcpyard.name" . }}
labels:
  {{- include "mcpyard.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}
