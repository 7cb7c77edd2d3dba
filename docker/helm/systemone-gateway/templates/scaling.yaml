{{- $gateway := list . "gateway" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "systemone.metadata" $gateway | nindent 2 }}
spec:
  # Not minAvailable, which with one replica would block a node's drain for good.
  maxUnavailable: 1
  # While the backend is down, no pod is ready.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "systemone.selector" $gateway | nindent 6 }}
{{- if .Values.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "systemone.metadata" $gateway | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }}-gateway}
  minReplicas: {{ int .Values.replicas }}
  maxReplicas: {{ int .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int .Values.autoscaling.cpuPercent }}}
{{- end }}
