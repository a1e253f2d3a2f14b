# The manifest that came before the chart. scripts/check-chart has the chart adopt a cluster of it.

# For clients of configs: the nodes that are serving. Without a quorum there are none.
apiVersion: v1
kind: Service
metadata:
  name: quorate
spec:
  selector:
    app.kubernetes.io/name: quorate
  ports:
    - { name: http, port: 8848, targetPort: http }
    # Must be the HTTP port plus 1000. As TCP, so that no mesh spreads one client's calls over nodes.
    - { name: grpc, port: 9848, targetPort: grpc, appProtocol: tcp }
---
# For the nodes: a name for each, ready or not, since none is ready before it has found the others.
# Give these names to clients of service discovery too, which goes on without a quorum.
apiVersion: v1
kind: Service
metadata:
  name: quorate-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: quorate
  ports:
    - { name: http, port: 8848, targetPort: http }
    - { name: grpc, port: 9848, targetPort: grpc, appProtocol: tcp }
    - { name: peer, port: 7848, targetPort: peer }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: quorate
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: quorate
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: quorate
spec:
  serviceName: quorate-peers
  # Must agree with QUORATE_MEMBERS.
  replicas: 3
  # In order, the second pod would wait for the first to be ready, and the first for a quorum.
  podManagementPolicy: Parallel
  # A rolling update of parallel pods would stop one while another is down, whatever the budget above.
  # So a new template restarts nothing: run deploy/kubernetes-rollout after each change.
  # The upgrade from 0.1.0 stops all pods instead; see docs/deployment.md.
  updateStrategy:
    type: OnDelete
    # Lets `kubectl apply` change a set that had rolling updates.
    rollingUpdate: null
  # That script waits until a restarted pod's old address has left the DNS caches.
  minReadySeconds: 35
  selector:
    matchLabels:
      app.kubernetes.io/name: quorate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: quorate
    spec:
      # The link to the Service `quorate` would set QUORATE_PORT=tcp://..., which is not a port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # 5 s of preStop, then a node drains for up to about 20 s.
      terminationGracePeriodSeconds: 35
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: quorate
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: quorate
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: quorate
          # Replace this with where you pushed the image of deploy/Dockerfile.
          image: example.invalid/quorate:0.2.0
          ports:
            - { name: http, containerPort: 8848 }
            - { name: grpc, containerPort: 9848 }
            - { name: peer, containerPort: 7848 }
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: QUORATE_ADVERTISE
              value: $(POD_NAME).quorate-peers:8848
            - name: QUORATE_MEMBERS
              value: quorate-0.quorate-peers:8848,quorate-1.quorate-peers:8848,quorate-2.quorate-peers:8848
            - name: QUORATE_CLUSTER_SECRET
              valueFrom:
                secretKeyRef:
                  name: quorate
                  key: cluster-secret
            - name: QUORATE_AUTH
              value: "true"
            # Of the admin `nacos`. It counts only when the cluster first starts.
            - name: QUORATE_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: quorate
                  key: admin-password
            # What the memory limit below has room for, beside a cache of up to an eighth of it.
            # Raise the two together.
            - name: QUORATE_MAX_CONNECTIONS
              value: "15000"
            - name: QUORATE_LOG_FORMAT
              value: json
          # Startup and liveness need no quorum, since a restart would not bring one back.
          startupProbe:
            httpGet: { path: /nacos/v1/console/health/liveness, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /nacos/v1/console/health/liveness, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          # Through an election, the answer may take 2.2 s.
          readinessProbe:
            httpGet: { path: /nacos/v1/console/health/readiness, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          lifecycle:
            # Keeps the ports open until the Service has stopped sending clients to them.
            preStop:
              exec:
                command: [sleep, "5"]
          # No CPU limit: a throttled leader misses its heartbeats.
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /var/lib/quorate }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
