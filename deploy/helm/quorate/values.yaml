# docs/deployment.md explains these values. Names are fixed, so a namespace holds one cluster.

image:
  # Required: where you have pushed the image.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# 1, 3, 5, 7 or 9. The chart changes the members of the Raft cluster to match.
replicas: 3

# Each node's volume. Kubernetes does not let an upgrade change these.
storage:
  size: 10Gi
  className: ""

# Holds `cluster-secret` and `admin-password`, and may hold `admin-token`.
secret:
  name: quorate
  # Make it at the installation, if it does not exist. Must be false with `helm template` or Argo CD,
  # which cannot see that it exists, and would make another.
  create: true

logins:
  # If false, anybody who can reach a node may read and change everything.
  enabled: true
  # Without logins: host names to accept beside those of the Services and the Ingress.
  allowedHosts: []

tls:
  # Turns TLS on. Holds `tls.crt`, `tls.key` and `ca.crt`.
  secretName: ""
  # Also serve clients that do not use TLS.
  optional: false
  # Requires a certificate of every client. Holds the clients' authorities as `ca.crt`, and a client's
  # `tls.crt` and `tls.key`, for the probes, the Jobs and Prometheus.
  clientSecretName: ""

# Each of these Secrets holds 64 hex digits as `key`.
encryption:
  # Turns encryption at rest on.
  secretName: ""
  # The former key, while you change the key or turn encryption off.
  oldSecretName: ""

backups:
  enabled: false
  interval: 1h
  # How many files each node keeps.
  keep: 48
  # A ReadWriteMany claim, in which each node gets a folder. By default, each node uses its own volume.
  claimName: ""

rollout:
  # An image with bash and kubectl. With one, `helm upgrade` replaces outdated pods by itself.
  # Without one, run deploy/kubernetes-rollout after each upgrade.
  image: ""
  # The wait after each pod, until its old address has left the DNS caches.
  minReadySeconds: 35
  # How long a node may take to open its ports. A change of the key rewrites all data before that.
  startupSeconds: 300

# For the HTTP port only.
ingress:
  enabled: false
  host: ""
  className: ""
  annotations: {}
  tlsSecretName: ""

# Networks whose X-Forwarded-For is believed, such as that of the ingress controller's pods.
trustedProxies: []

networkPolicy:
  # Closes the peer port to all but the nodes.
  enabled: true
  # Who may use the HTTP and gRPC ports, as in a NetworkPolicy's `from`. By default, anybody.
  clients: []

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # A ConfigMap with the label that Grafana's sidecar looks for.
  dashboard: false
  # For all three, such as the label by which your Prometheus selects them.
  labels: {}
  interval: 15s

# No CPU limit: a throttled leader misses its heartbeats.
resources:
  requests: { cpu: 500m, memory: 1Gi }
  limits: { memory: 1Gi }
# What that memory has room for, beside a cache of up to an eighth of it. Raise the two together.
maxConnections: 15000

# If false, nodes may share a host, whose loss may then take the quorum.
oneNodePerHost: true
nodeSelector: {}
tolerations: []
priorityClassName: ""
podAnnotations: {}
clusterDomain: cluster.local

# For any other setting of docs/settings.md, and the files that it names. As in a pod's spec.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
