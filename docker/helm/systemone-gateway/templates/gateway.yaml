{{- $gateway := list . "gateway" }}
{{- $records := .Values.records }}
{{- $pauseSeconds := 5 }}
{{- $confined := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- $url := dict "name" "SYSTEMONE_RECORDS" "valueFrom" (dict "secretKeyRef" (dict "name" $records.postgresqlSecret "key" $records.postgresqlSecretKey)) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "systemone.metadata" $gateway | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  {{- if .Values.vllm.preset }}
  # No pod is ready until vLLM has its weights.
  progressDeadlineSeconds: 2400
  {{- end }}
  strategy:
    {{- if $records.sqliteClaim }}
    # A rolling update would have two pods on the one file.
    type: Recreate
    {{- else }}
    type: RollingUpdate
    # A pod with a bad profile or setting never gets ready, so it takes no old pod's place.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
    {{- end }}
  selector:
    matchLabels:
      {{- include "systemone.selector" $gateway | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "systemone.selector" $gateway | nindent 8 }}
      annotations:
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        # Not a ConfigMap, which old pods would share with new ones: they could not restart after a bad upgrade.
        systemone-gateway/config: |
          {{- include "systemone.config" . | nindent 10 }}
    spec:
      {{- include "systemone.pod" (list . .Values) | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $pauseSeconds (include "systemone.drainSeconds" .) 5 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- if $records.postgresqlSecret }}
      initContainers:
        # Helm can't see into the Secret, and the gateway would take anything but a URL for a SQLite file.
        - name: check-records
          image: {{ .Values.image | quote }}
          command:
            - sh
            - -c
            - >-
              case "$SYSTEMONE_RECORDS" in postgres*://*) ;;
              *) echo "records.postgresqlSecret must hold a URL such as postgresql://user:password@host/database." >&2; exit 2;;
              esac
          env: [{{ toJson $url }}]
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson $confined }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- end }}
      containers:
        - name: gateway
          image: {{ .Values.image | quote }}
          command: [systemone-gateway, serve]
          env:
            - {name: SYSTEMONE_CONFIG, value: /etc/systemone/gateway.yaml}
            # The image has variables for these two, which win over the file.
            - {name: SYSTEMONE_HOST, value: {{ .Values.settings.host | default "0.0.0.0" | quote }}}
            - {name: SYSTEMONE_PORT, value: "8011"}
            - {name: HF_HOME, value: /cache}
            {{- if .Values.vllm.preset }}
            - {name: VLLM_URL, value: {{ include "systemone.vllmUrl" . | quote }}}
            {{- end }}
            {{- if $records.postgresqlSecret }}
            - {{ toJson $url }}
            {{- else if $records.sqliteClaim }}
            - {name: SYSTEMONE_RECORDS, value: /records/records.db}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8011}
          # An encoder is downloaded before the port opens.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          # Not /ready: a restart does nothing for a backend that is down.
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          lifecycle:
            # Connections still arrive until every node has heard that the pod is going.
            preStop:
              exec: {command: [sleep, {{ quote $pauseSeconds }}]}
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson $confined }}
          terminationMessagePolicy: FallbackToLogsOnError
          # None has a subPath, under which a file would never change.
          volumeMounts:
            - {name: config, mountPath: /etc/systemone, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
            {{- if $records.sqliteClaim }}
            - {name: records, mountPath: /records}
            {{- end }}
            {{- range $name, $_ := .Values.volumes }}
            - {name: mnt-{{ $name }}, mountPath: /mnt/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          projected:
            defaultMode: 288 # 0440
            sources:
              - downwardAPI:
                  items:
                    - path: gateway.yaml
                      fieldRef: {fieldPath: "metadata.annotations['systemone-gateway/config']"}
              {{- with .Values.keysSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: keys, path: keys}]
              {{- end }}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- with $records.sqliteClaim }}
        - {name: records, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- end }}
        {{- range $name, $source := .Values.volumes }}
        - {{ merge (dict "name" (print "mnt-" $name)) $source | toJson }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "systemone.metadata" $gateway | nindent 2 }}
spec:
  selector:
    {{- include "systemone.selector" $gateway | nindent 4 }}
  ports:
    - {name: http, port: 8011, targetPort: http}
