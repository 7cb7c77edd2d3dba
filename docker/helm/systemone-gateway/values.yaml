# docs/kubernetes.md has examples.

# Required: your build of docker/Dockerfile, such as registry.example.com/systemone-gateway:1.
image: ""
# Such as [{name: registry}].
imagePullSecrets: []

# Required: a Secret whose item `keys` has a name:key line for each caller.
keysSecret: ""

# The gateway's config file: upstream, profile, models, timeout and the rest. ${NAME} is a variable of `env`.
settings:
  reload_interval: 5

# By name, any kind of volume. Each is mounted read-only at /mnt/NAME, for profiles, encoders and tokenizers.
volumes: {}
#  profiles: {persistentVolumeClaim: {claimName: profiles}}

# As in a container, for HF_TOKEN, a backend's key and the like.
env: []

# Records are off unless one of the two places is given. The image needs the records extra.
records:
  # A Secret that holds a postgresql:// URL, and the item that it is in.
  postgresqlSecret: ""
  postgresqlSecretKey: uri
  # A PersistentVolumeClaim on a block device, for SQLite. It allows one replica, and an upgrade stops that first.
  sqliteClaim: ""

replicas: 2
# From `replicas` up, by the share of the requested CPU that the pods use.
autoscaling:
  enabled: false
  maxReplicas: 8
  cpuPercent: 70

# For one worker. An encoder starts a thread for each core of the limit, or else of the node.
resources:
  requests: {cpu: "1", memory: 1Gi}
  limits: {cpu: "2", memory: 2Gi}
nodeSelector: {}
tolerations: []
podAnnotations: {}

# A ServiceMonitor and a PrometheusRule, for the Prometheus Operator.
monitoring:
  enabled: false
  # Those that your Prometheus selects by, such as {release: kube-prometheus-stack}.
  labels: {}

# One vLLM beside the gateway.
vllm:
  # nemotron-ar, seeded or ar. Empty runs none.
  preset: ""
  # The default is the stock image. `seeded` needs your build of docker/seeded.Dockerfile.
  image: ""
  # The default is the preset's.
  model: ""
  # More flags, which win over the preset's, such as --max-model-len=16384.
  args: []
  env: []
  # A PersistentVolumeClaim for the weights. Without one, each new pod downloads them.
  cacheClaim: ""
  resources:
    requests: {cpu: "4", memory: 24Gi}
    limits: {nvidia.com/gpu: 1}
  nodeSelector: {}
  tolerations: []
