image:
  # Required. Build deploy/Containerfile and push it to your own registry.
  repository: ""
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Also train a small policy in the server's pod, so that there is a run to look at.
demo: false

auth:
  # A Secret whose key `token` holds the tokens, one a line; agents take the first. If empty, an admin's token and
  # one that may only send are generated, and kept across upgrades.
  # Set it where the chart is only rendered, as by Argo CD: such a tool would get a new token each time.
  existingSecret: ""
  # Whether pods that the NetworkPolicy lets in may send without a token. Reading always needs one.
  openIngest: true

tls:
  # A kubernetes.io/tls Secret, such as cert-manager's, that is valid for the service's name. With it, the HTTP and gRPC
  # ports speak TLS. A renewal needs no restart.
  existingSecret: ""
  # Its key that holds the authority, for the agents. If empty, they trust the image's public ones.
  caKey: ca.crt

# The path under which an ingress publishes the UI, if it does not strip it.
pathPrefix: ""

networkPolicy:
  enabled: true
  # Who may connect, besides the agent. Pods on the host's network need an ipBlock with the nodes' addresses.
  from:
    - namespaceSelector: {}

service:
  # Any other type needs `auth.openIngest: false` and `emf.enabled: false`.
  type: ClusterIP
  annotations: {}

emf:
  # CloudWatch EMF on TCP and UDP 25888. It cannot carry a token, so it needs `auth.openIngest`.
  enabled: false

clickhouse:
  # The HTTP address of every node, such as http://loopscope@clickhouse-0.clickhouse:8123. With any, the data is kept
  # there, and `server.replicas` servers run with no volume.
  urls: []
  # The entry of `remote_servers` that the nodes make up. One node needs none.
  cluster: ""
  database: loopscope
  # A Secret that holds the password, and its key.
  existingSecret: ""
  passwordKey: password

persistence:
  # Without it, the data goes with the pod. It does not apply with ClickHouse.
  enabled: true
  size: 50Gi
  # The cluster's default, if empty.
  storageClass: ""
  existingClaim: ""

retention:
  # Such as `90d`. Everything is kept, if empty. Runs are always kept.
  age: ""
  # As `age`, if empty.
  spans: ""
  logs: ""
  # Such as `40GB`. Leave 5 GiB of the volume beyond it.
  size: ""

scrape:
  interval: 15s
  # Ready-made jobs to leave out, such as `cadvisor`.
  skip: []
  # Send the service account's token to nodes whose certificates the cluster has not signed, as under kubeadm.
  insecureTLS: false
  # More jobs, as in `scrape_configs` of a prometheus.yml. One with a ready-made job's name replaces it.
  jobs: []

forward:
  # As under `destinations` in the file of --forward. Their queues are on the server's volume; with ClickHouse, they go
  # with the pod.
  destinations: []

alerts:
  # Rules, as under `groups` in a Prometheus rule file. Receivers' URLs are secrets, so they go in `server.extraEnv`, as
  # LOOPSCOPE_SLACK_WEBHOOK, LOOPSCOPE_WEBHOOK or LOOPSCOPE_ALERTMANAGER.
  groups: []
  # Where people reach the UI, for the links in notifications. If empty, the forwarded port on localhost.
  externalUrl: ""

mlflow:
  # A tracking server. Its credentials go in `server.extraEnv`, as MLFLOW_TRACKING_TOKEN or the like.
  url: ""

server:
  # More than one needs `clickhouse.urls`. If null, 2 with ClickHouse and 1 without.
  replicas: null
  # Lets a drain of nodes take only one of several servers at a time.
  disruptionBudget: true
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 4Gi}
  extraArgs: []
  extraEnv: []
  # For the cloud identity with which it forwards, such as eks.amazonaws.com/role-arn.
  serviceAccountAnnotations: {}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  affinity: {}
  tolerations: []

agent:
  enabled: true
  interval: 5s
  # The node's folder with NVIDIA's libraries, where the container runtime does not add them. GKE needs it.
  driverPath: ""
  # For a runtime that adds them but is not the default, such as the GPU Operator's `nvidia`.
  runtimeClassName: ""
  # Gives the agent the GPUs' devices where no runtime does, MIG slices, and Xids from the kernel's log.
  privileged: false
  kubeletPath: /var/lib/kubelet
  # Sends what the node's containers print.
  logs:
    enabled: false
    # Only the pods of these namespaces; with none, all.
    namespaces: []
    exceptNamespaces: [kube-system]
    # The node's folder that keeps how far each file has been sent.
    positionsPath: /var/lib/loopscope-agent
  resources:
    requests: {cpu: 20m, memory: 48Mi}
    limits: {memory: 128Mi}
  extraArgs: []
  extraEnv: []
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector:
    kubernetes.io/os: linux
  affinity: {}
  # GPU nodes are tainted.
  tolerations:
    - operator: Exists
