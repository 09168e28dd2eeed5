apiVersion: v1
kind: Service
metadata:
  {{- include "mcpyard.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "mcpyard.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 3000, targetPort: http }
