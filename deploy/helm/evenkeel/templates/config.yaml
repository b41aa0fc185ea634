apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-config
  labels: {{- include "evenkeel.labels" . | nindent 4 }}
stringData:
  evenkeel.yaml: {{ include "evenkeel.config" . | quote }}
  client.properties: {{ .Values.clientProperties | quote }}
