{{- define "evenkeel.labels" -}}
app.kubernetes.io/name: evenkeel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The operator's keys, and those that follow from the chart's mounts. */}}
{{- define "evenkeel.config" -}}
{{- $config := deepCopy .Values.config }}
{{- $_ := required "set config.bootstrap-server" (get $config "bootstrap-server") }}
{{- if .Values.clientProperties }}{{ $_ = set $config "command-config" "/etc/evenkeel/config/client.properties" }}{{ end }}
{{- if .Values.tokenSecret }}{{ $_ = set $config "token-dir" "/etc/evenkeel/tokens" }}{{ end }}
{{- with .Values.service }}
{{- if .enabled }}
{{- $_ = set $config "listen" ":9290" }}
{{- if .tlsSecret }}
{{- $_ = merge $config (dict "tls-cert" "/etc/evenkeel/tls/tls.crt" "tls-key" "/etc/evenkeel/tls/tls.key") }}
{{- else if .proxyProvidesTLS }}
{{- $_ = set $config "proxy-provides-tls" true }}
{{- else }}
{{- fail "a Service needs service.tlsSecret or service.proxyProvidesTLS" }}
{{- end }}
{{- end }}
{{- end }}
{{- toYaml $config }}
{{- end }}
