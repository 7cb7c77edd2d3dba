{{- if .Values.vllm.preset }}
{{- $vllm := list . "vllm" }}
{{- $values := .Values.vllm }}
{{- $preset := get (include "systemone.vllmPresets" . | fromYaml) $values.preset }}
{{- $everyPresets := list "--max-model-len=auto" "--scheduling-policy=priority" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "systemone.metadata" $vllm | nindent 2 }}
spec:
  replicas: 1
  progressDeadlineSeconds: 2400
  # A new pod may need the old one's GPU and volume.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "systemone.selector" $vllm | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "systemone.selector" $vllm | nindent 8 }}
    spec:
      {{- include "systemone.pod" (list . $values) | nindent 6 }}
      # The image's own user, vllm.
      securityContext:
        runAsNonRoot: true
        runAsUser: 2000
        runAsGroup: 0
        fsGroup: 0
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: vllm
          image: {{ $values.image | default "vllm/vllm-openai:v0.36.0" | quote }}
          command: [vllm, serve]
          args:
            {{- concat (list ($values.model | default $preset.model)) $preset.args $everyPresets $values.args | toYaml | nindent 12 }}
          env:
            - {name: HOME, value: /home/vllm}
            - {name: VLLM_NO_USAGE_STATS, value: "1"}
            {{- range $values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8000}
          # The first start downloads the weights.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 3
          resources: {{ toJson $values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /home/vllm/.cache}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: cache
          {{- with $values.cacheClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 16Gi}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "systemone.metadata" $vllm | nindent 2 }}
spec:
  selector:
    {{- include "systemone.selector" $vllm | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# vLLM has routes that run the model with no key, so only the gateway may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "systemone.metadata" $vllm | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "systemone.selector" $vllm | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "systemone.selector" (list . "gateway") | nindent 14 }}
      ports:
        - {port: 8000, protocol: TCP}
{{- end }}
