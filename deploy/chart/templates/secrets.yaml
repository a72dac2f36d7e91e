{{- if not .Values.auth.existingSecret }}
{{- $name := include "loopscope.tokenSecret" . }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $name | dig "data" dict }}
{{- $admin := dig "token" (randAlphaNum 48 | b64enc) $kept | b64dec }}
{{- $sender := dig "ingest-token" (randAlphaNum 48 | b64enc) $kept | b64dec }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "loopscope.labels" (list . "server") | nindent 4 }}
data:
  # Those that are already there stay.
  token: {{ b64enc $admin | quote }}
  ingest-token: {{ b64enc $sender | quote }}
  token-file: {{ printf "%s\n%s scope=ingest\n" $admin $sender | b64enc | quote }}
{{- end }}
{{- if .Values.forward.destinations }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "loopscope.name" . }}-forward
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "loopscope.labels" (list . "server") | nindent 4 }}
data:
  forward.yml: {{ toYaml .Values.forward | b64enc | quote }}
{{- end }}
{{- if .Values.scrape.jobs }}
---
# A Secret, because a job may hold credentials.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "loopscope.name" . }}-scrape
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "loopscope.labels" (list . "server") | nindent 4 }}
data:
  prometheus.yml: {{ dict "global" (dict "scrape_interval" .Values.scrape.interval) "scrape_configs" .Values.scrape.jobs | toYaml | b64enc | quote }}
{{- end }}
{{- if .Values.alerts.groups }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "loopscope.name" . }}-rules
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "loopscope.labels" (list . "server") | nindent 4 }}
data:
  rules.yml: {{ dict "groups" .Values.alerts.groups | toYaml | b64enc | quote }}
{{- end }}
