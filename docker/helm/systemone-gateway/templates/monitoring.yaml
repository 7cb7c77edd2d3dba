{{- if .Values.monitoring.enabled }}
{{- $gateway := list . "gateway" }}
{{- $metadata := include "systemone.metadata" $gateway | fromYaml }}
{{- $_ := merge $metadata.labels .Values.monitoring.labels }}
{{- $rules := .Files.Get "alerts.yaml" | fromYaml }}
{{- if not $rules.groups }}
  {{- fail "The chart's alerts.yaml is a link to docker/alerts.yaml, and this checkout lost it. Copy that file over it." }}
{{- end }}
{{- /* One Prometheus may watch several releases, so each rule reads only this one's series, and says whose it is. */}}
{{- $own := dict "namespace" .Release.Namespace "service" $metadata.name }}
{{- $matchers := printf `namespace=%q,service=%q` $own.namespace $own.service }}
{{- range $rules.groups }}
  {{- range .rules }}
    {{- $scoped := regexReplaceAll `systemone_\w+` .expr (printf "${0}{%s}" $matchers) | replace "}{" "," }}
    {{- $_ := set . "expr" $scoped }}
    {{- $_ := merge .labels $own }}
  {{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "systemone.selector" $gateway | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- toYaml $rules | nindent 2 }}
{{- end }}
