{{- /* Refuses what the schema can't explain. It renders nothing. */ -}}
{{- $settings := .Values.settings }}
{{- $records := .Values.records }}
{{- $vllm := .Values.vllm }}
{{- $replicas := int .Values.replicas }}
{{- $autoscaling := .Values.autoscaling }}
{{- $models := values ($settings.models | default dict) }}

{{- if not .Values.image }}
  {{- fail "image: name your build of docker/Dockerfile, such as registry.example.com/systemone-gateway:1." }}
{{- end }}
{{- if not (or .Values.keysSecret $settings.no_auth) }}
  {{- fail "keysSecret: name a Secret whose item `keys` has name:key lines. For no keys, set settings.no_auth." }}
{{- end }}

{{- $places := "Use records.postgresqlSecret or records.sqliteClaim, which outlast a pod." }}
{{- $keys := "Keys go in the Secret that keysSecret names." }}
{{- $tls := "The probes speak plain HTTP, so end TLS at an ingress or a mesh." }}
{{- $ours := dict "records" $places "api_key" $keys "api_keys" $keys "api_keys_file" $keys "tls_cert" $tls "tls_key" $tls "port" "The Service's port is 8011." }}
{{- range $name, $fix := $ours }}
  {{- if hasKey $settings $name }}
    {{- fail (printf "settings.%s can't be set. %s" $name $fix) }}
  {{- end }}
{{- end }}
{{- /* A variable would win over the config file, and so pass by every check here. */}}
{{- range .Values.env }}
  {{- if hasPrefix "SYSTEMONE_" .name }}
    {{- $fix := get $ours (trimPrefix "SYSTEMONE_" .name | lower) }}
    {{- fail (printf "env: %s can't be set. %s" .name ($fix | default "Put it under settings. There, ${NAME} is a variable of env.")) }}
  {{- end }}
{{- end }}

{{- if and $records.sqliteClaim $records.postgresqlSecret }}
  {{- fail "records: give postgresqlSecret or sqliteClaim, and not both." }}
{{- end }}
{{- if and $records.sqliteClaim (or (gt $replicas 1) $autoscaling.enabled) }}
  {{- fail "records.sqliteClaim: SQLite is for one pod. Set replicas to 1 with no autoscaling, or use records.postgresqlSecret." }}
{{- end }}
{{- if and $autoscaling.enabled (or (lt $replicas 1) (gt $replicas (int $autoscaling.maxReplicas))) }}
  {{- fail "autoscaling: replicas is its minimum, and must be from 1 to autoscaling.maxReplicas." }}
{{- end }}

{{- if not (or $vllm.preset $settings.upstream $settings.model $settings.models (eq (toString $settings.backend) "none")) }}
  {{- fail "Name a backend: vllm.preset, settings.upstream or settings.models. For heads alone, set settings.backend to none." }}
{{- end }}
{{- if and $vllm.preset (or $settings.upstream (eq (toString $settings.backend) "none")) }}
  {{- fail "vllm.preset would start a vLLM that nothing uses. Drop it, or settings.upstream and settings.backend." }}
{{- end }}
{{- if and (eq $vllm.preset "seeded") (not $vllm.image) }}
  {{- fail "vllm.image: the seeded preset needs the plug-in. Name your build of docker/seeded.Dockerfile." }}
{{- end }}

{{- if and (gt (len $models) 1) (not $settings.default_model) }}
  {{- fail "settings.default_model: name one. Helm sorts the models, so the one that you wrote first would not be it." }}
{{- end }}
{{- range $model := append $models $settings }}
  {{- if and $model.upstream_api_key (not (regexMatch `^\$\{\w+\}$` $model.upstream_api_key)) }}
    {{- fail "upstream_api_key: whoever can list pods can read settings. Write ${NAME}, and take NAME from a Secret in env." }}
  {{- end }}
  {{- range $path := kindIs "string" $model.profile | ternary (list $model.profile) $model.profile }}
    {{- $volume := regexFind "^/mnt/[^/]+" $path | trimPrefix "/mnt/" }}
    {{- if or (not (isAbs $path)) (and $volume (not (get $.Values.volumes $volume))) }}
      {{- fail (printf "profile: no volume holds %s. Write /mnt/NAME/FILE, where NAME is one of volumes." $path) }}
    {{- end }}
  {{- end }}
{{- end }}
