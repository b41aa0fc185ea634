{{- if .Values.service.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  selector: {{- include "evenkeel.labels" . | nindent 4 }}
  ports:
    - {name: api, port: 9290, targetPort: api}
{{- end }}
