{{- define "mcpyard.name" -}}
{{ ternary .Release.Name (printf "%s-mcpyard" .Release.Name) (contains "mcpyard" .Release.Name) }}
{{- end }}

{{- /* A claim's access mode cannot change, so the one that replicas share has a name of its own. */}}
{{- define "mcpyard.claim" -}}
{{ include "mcpyard.name" . }}{{ if .Values.database.existingSecret }}-shared{{ end }}
{{- end }}

{{- define "mcpyard.image" -}}
{{ required "Set image.repository to where you pushed the mcpyard image." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "mcpyard.selector" -}}
app.kubernetes.io/name: mcpyard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mcpyard.metadata" -}}
name: {{ include "mcpyard.name" . }}
{{ include "mcpyard.labels" . }}
{{- end }}

{{- define "mcpyard.labels" -}}
labels:
  {{- include "mcpyard.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}
