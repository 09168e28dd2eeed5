apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "mcpyard.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "mcpyard.selector" . | nindent 6 }}
