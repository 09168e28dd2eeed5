{{- if not .Values.persistence.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "mcpyard.claim" . }}
  {{- include "mcpyard.labels" . | nindent 2 }}
  annotations:
    # Keys, sign-ins and servers' files outlive `helm uninstall`.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ if .Values.database.existingSecret }}ReadWriteMany{{ else }}ReadWriteOnce{{ end }}]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .Values.persistence.size }} }
{{- end }}
