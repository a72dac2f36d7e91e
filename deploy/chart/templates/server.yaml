{{- if and .Values.emf.enabled (not .Values.auth.openIngest) }}
{{- fail "EMF cannot carry a token, so emf.enabled needs auth.openIngest" }}
{{- end }}
{{- $clickhouse := .Values.clickhouse }}
{{- $replicas := include "loopscope.replicas" . | int }}
{{- if and (not $clickhouse.urls) (or (gt $replicas 1) $clickhouse.cluster $clickhouse.existingSecret) }}
{{- fail "several servers, clickhouse.cluster and clickhouse.existingSecret need clickhouse.urls" }}
{{- end }}
{{- if and .Values.demo (gt $replicas 1) }}
{{- fail "every server would train the demo's run, so demo needs server.replicas=1" }}
{{- end }}
{{- range $clickhouse.urls }}
{{- if regexMatch "^[^/]*//[^/:@]*:.*@" . }}
{{- fail "whoever may see the pods would see a password in clickhouse.urls; give it in clickhouse.existingSecret" }}
{{- end }}
{{- end }}
{{- $name := include "loopscope.name" . }}
{{- $scheme := include "loopscope.scheme" . | upper }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "loopscope.labels" (list . "server") | nindent 4 }}
spec:
  replicas: {{ $replicas }}
  strategy:
    {{- if $clickhouse.urls }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- else }}
    # One process owns the data directory.
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- include "loopscope.selector" (list . "server") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "loopscope.labels" (list . "server") | nindent 8 }}
      annotations:
        checksum/alert-groups: {{ toYaml .Values.alerts.groups | sha256sum | quote }}
        checksum/forward: {{ toYaml .Values.forward | sha256sum | quote }}
        checksum/scrape-jobs: {{ toYaml .Values.scrape.jobs | sha256sum | quote }}
        {{- with .Values.server.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "loopscope.placement" (list . .Values.server) | nindent 6 }}
      serviceAccountName: {{ $name }}
      {{- if gt $replicas 1 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "loopscope.selector" (list . "server") | nindent 14 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          {{- include "loopscope.image" . | nindent 10 }}
          args:
            - {{ ternary "demo" "serve" .Values.demo }}
            - --data-dir=/data
            {{- if $clickhouse.urls }}
            - {{ printf "--clickhouse=%s" (join "," $clickhouse.urls) | quote }}
            - {{ printf "--clickhouse-database=%s" $clickhouse.database | quote }}
            {{- with $clickhouse.cluster }}
            - {{ printf "--clickhouse-cluster=%s" . | quote }}
            {{- end }}
            {{- if $clickhouse.existingSecret }}
            - --clickhouse-password-file=/etc/loopscope/clickhouse/password
            {{- end }}
            - --lease={{ .Release.Namespace }}/{{ $name }}
            {{- end }}
            - --listen=:4318
            - --otlp-grpc=:4317
            - --emf={{ ternary ":25888" "off" .Values.emf.enabled }}
            - --token-file=/etc/loopscope/auth/token
            {{- if .Values.auth.openIngest }}
            - --open-ingest
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - --tls-cert=/etc/loopscope/tls/tls.crt
            - --tls-key=/etc/loopscope/tls/tls.key
            {{- end }}
            {{- with .Values.pathPrefix }}
            - {{ printf "--path-prefix=%s" . | quote }}
            {{- end }}
            {{- range $kind, $limit := .Values.retention }}
            {{- if $limit }}
            - {{ printf "--retention-%s=%s" $kind $limit | replace "-age=" "=" | quote }}
            {{- end }}
            {{- end }}
            - --kubernetes
            - --kubernetes-scrape-interval={{ .Values.scrape.interval }}
            {{- range .Values.scrape.skip }}
            - --kubernetes-skip={{ . }}
            {{- end }}
            {{- if .Values.scrape.insecureTLS }}
            - --kubernetes-insecure-tls
            {{- end }}
            {{- if .Values.scrape.jobs }}
            - --scrape-config=/etc/loopscope/scrape/prometheus.yml
            {{- end }}
            {{- if .Values.forward.destinations }}
            - --forward=/etc/loopscope/forward/forward.yml
            {{- end }}
            {{- if .Values.alerts.groups }}
            - --rules=/etc/loopscope/rules/rules.yml
            {{- end }}
            {{- with .Values.alerts.externalUrl }}
            - {{ printf "--external-url=%s" . | quote }}
            {{- end }}
            {{- with .Values.mlflow.url }}
            - {{ printf "--mlflow=%s" . | quote }}
            {{- end }}
            {{- range .Values.server.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.server.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            {{- range include "loopscope.ports" . | fromYamlArray }}
            - {name: {{ .name }}, containerPort: {{ .port }}, protocol: {{ .protocol }}}
            {{- end }}
          # Replaying the log after a crash may take a while.
          startupProbe:
            httpGet: {path: /-/ready, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /-/ready, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /-/healthy, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 10
            failureThreshold: 6
          {{- if and $clickhouse.urls (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
          # A pod still gets requests for a moment after it is told to stop.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources: {{- toYaml .Values.server.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if $clickhouse.existingSecret }}
            - {name: clickhouse, mountPath: /etc/loopscope/clickhouse, readOnly: true}
            {{- end }}
            - {name: auth, mountPath: /etc/loopscope/auth, readOnly: true}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/loopscope/tls, readOnly: true}
            {{- end }}
            {{- if .Values.scrape.jobs }}
            - {name: scrape, mountPath: /etc/loopscope/scrape, readOnly: true}
            {{- end }}
            {{- if .Values.forward.destinations }}
            - {name: forward, mountPath: /etc/loopscope/forward, readOnly: true}
            {{- end }}
            {{- if .Values.alerts.groups }}
            - {name: rules, mountPath: /etc/loopscope/rules, readOnly: true}
            {{- end }}
      volumes:
        - name: data
          {{- if include "loopscope.hasVolume" . }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default $name | quote }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - {name: tmp, emptyDir: {}}
        {{- with $clickhouse.existingSecret }}
        - name: clickhouse
          secret:
            secretName: {{ quote . }}
            items: [{key: {{ quote $clickhouse.passwordKey }}, path: password}]
        {{- end }}
        {{- if .Values.forward.destinations }}
        - name: forward
          secret:
            secretName: {{ $name }}-forward
        {{- end }}
        {{- if .Values.alerts.groups }}
        - name: rules
          secret:
            secretName: {{ $name }}-rules
        {{- end }}
        {{- include "loopscope.authVolume" (list . "token-file") | nindent 8 }}
        {{- with .Values.tls.existingSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if .Values.scrape.jobs }}
        - name: scrape
          secret:
            secretName: {{ $name }}-scrape
        {{- end }}
