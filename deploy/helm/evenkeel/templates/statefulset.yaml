apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  # One daemon, which keeps its journal when it is replaced.
  replicas: 1
  serviceName: {{ .Release.Name }}
  selector:
    matchLabels: {{- include "evenkeel.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "evenkeel.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ .Values.serviceAccountName | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: evenkeel
          image: {{ required "set image.repository" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          args: [serve]
          env:
            - {name: EVENKEEL_CONFIG, value: /etc/evenkeel/config/evenkeel.yaml}
            - {name: EVENKEEL_DATA_DIR, value: /var/lib/evenkeel}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: api, containerPort: 9290}
          readinessProbe:
            exec: {command: [/usr/bin/evenkeel, status]}
            periodSeconds: 20
            timeoutSeconds: 10
          resources: {{ toJson .Values.resources }}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/evenkeel}
            - {name: config, mountPath: /etc/evenkeel/config}
            {{- if .Values.tokenSecret }}
            - {name: tokens, mountPath: /etc/evenkeel/tokens}
            {{- end }}
            {{- if .Values.service.tlsSecret }}
            - {name: tls, mountPath: /etc/evenkeel/tls}
            {{- end }}
            {{- range $i, $name := .Values.secrets }}
            - {name: secret-{{ $i }}, mountPath: /etc/evenkeel/secrets/{{ $name }}}
            {{- end }}
      volumes:
        - {name: config, secret: {secretName: {{ .Release.Name }}-config}}
        {{- with .Values.tokenSecret }}
        - {name: tokens, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.service.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- range $i, $name := .Values.secrets }}
        - {name: secret-{{ $i }}, secret: {secretName: {{ quote $name }}}}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.storage.size }}}}
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
