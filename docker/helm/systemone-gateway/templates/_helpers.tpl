{{/* These two take the root and a component: gateway or vllm. */}}
{{- define "systemone.selector" -}}
app.kubernetes.io/name: systemone-gateway
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "systemone.metadata" -}}
name: {{ (first .).Release.Name }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "systemone.selector" . | nindent 2 }}
{{- end }}

{{/* What both kinds of pod have. It takes the root, and the values that place the pod. */}}
{{- define "systemone.pod" -}}
automountServiceAccountToken: false
# A Service named vllm would otherwise set VLLM_PORT to a URL, and one named systemone, SYSTEMONE_PORT.
enableServiceLinks: false
{{- with (first .).Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with (last .).nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with (last .).tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "systemone.vllmUrl" -}}
http://{{ .Release.Name }}-vllm:8000
{{- end }}

{{/* As in the compose files. */}}
{{- define "systemone.vllmPresets" -}}
nemotron-ar:
  backend: nemotron-ar
  model: nvidia/Nemotron-Labs-Diffusion-8B
  args:
    - '--hf-overrides={"ar_mode": true}'
seeded:
  backend: nemotron
  model: nvidia/Nemotron-Labs-Diffusion-8B
  args:
    - '--diffusion-config={"canvas_length": 32}'
    - --max-logprobs=128
    - --enable-prefix-caching
ar:
  backend: auto
  model: Qwen/Qwen3-4B-Instruct-2507
  args: []
{{- end }}

{{/* The gateway's config file. */}}
{{- define "systemone.config" -}}
{{- $config := omit .Values.settings "host" }}
{{- if .Values.keysSecret }}
  {{- $_ := set $config "api_keys_file" "/etc/systemone/keys" }}
{{- end }}
{{- if and .Values.vllm.preset (not $config.models) }}
  {{- $preset := get (include "systemone.vllmPresets" . | fromYaml) .Values.vllm.preset }}
  {{- $_ := set $config "upstream" (include "systemone.vllmUrl" .) }}
  {{- $_ := set $config "backend" ($config.backend | default $preset.backend) }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{/* Seconds for the slowest request to arrive and be answered. 30 and 120 are the gateway's defaults. */}}
{{- define "systemone.drainSeconds" -}}
{{- $settings := .Values.settings }}
{{- $longest := 0 }}
{{- range $settings.models | default (dict "" dict) }}
  {{- $longest = maxf $longest (.timeout | default $settings.timeout | default 120) }}
{{- end }}
{{- addf $longest ($settings.upload_timeout | default 30) | ceil | int }}
{{- end }}
