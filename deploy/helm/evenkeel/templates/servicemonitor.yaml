{{- if .Values.serviceMonitor.enabled }}
{{- if not .Values.service.enabled }}{{ fail "a ServiceMonitor needs service.enabled" }}{{ end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "evenkeel.labels" . | nindent 6 }}
  endpoints:
    - port: api
      relabelings:
        - {targetLabel: job, replacement: "{{ .Release.Name }}-evenkeel"}
      authorization:
        credentials: {name: {{ required "a ServiceMonitor needs tokenSecret" .Values.tokenSecret | quote }}, key: viewer.token}
      {{- with .Values.service.tlsSecret }}
      scheme: https
      tlsConfig:
        serverName: {{ $.Release.Name }}.{{ $.Release.Namespace }}.svc
        ca: {secret: {name: {{ quote . }}, key: ca.crt}}
      {{- end }}
{{- end }}
