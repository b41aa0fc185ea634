{{- with .Values.strimzi }}
apiVersion: {{ .apiVersion }}
kind: KafkaUser
metadata:
  name: evenkeel
  labels:
    strimzi.io/cluster: {{ quote .cluster }}
spec:
  authentication: {type: tls}
  {{- if .acls }}
  authorization:
    type: simple
    acls:
      - {resource: {type: cluster}, operations: [Alter, AlterConfigs]}
      - {resource: {type: topic, name: "*"}, operations: [Describe, AlterConfigs]}
      - {resource: {type: group, name: {{ get $.Values.config "lock-group" | default "evenkeel" | quote }}}, operations: [Read]}
  {{- end }}
{{- end }}
