{{- $isAlone := eq (int .Values.replicas) 1 }}
{{- $scheme := include "quorate.scheme" . }}
{{- $livenessCheck := printf "httpGet: { path: /nacos/v1/console/health/liveness, port: http, scheme: %s }" (upper $scheme) }}
{{- if .Values.tls.clientSecretName }}
  {{- /* The kubelet has no client certificate. */}}
  {{- $livenessCheck = "tcpSocket: { port: http }" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: quorate
  labels: {{- include "quorate.labels" . | nindent 4 }}
spec:
  serviceName: quorate-peers
  replicas: {{ .Values.replicas }}
  # In order, the second pod would wait for the first to be ready, and the first for a quorum.
  podManagementPolicy: Parallel
  # A rolling update of parallel pods would stop one while another is down, whatever the budget.
  # So a new template restarts nothing, and deploy/kubernetes-rollout evicts the pods.
  updateStrategy:
    type: OnDelete
  minReadySeconds: {{ .Values.rollout.minReadySeconds }}
  selector:
    matchLabels: {{- include "quorate.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "quorate.selector" . | nindent 8 }}
        # Tells the rollout which pod has its peer port shut.
        app.kubernetes.io/component: {{ ternary "lone-node" "node" $isAlone }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      {{- include "quorate.podSettings" . | nindent 6 }}
      # 5 s of preStop, then a node drains for up to about 20 s.
      terminationGracePeriodSeconds: 35
      affinity:
        podAntiAffinity:
          {{- if .Values.oneNodePerHost }}
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "quorate.selector" . | nindent 18 }}
          {{- end }}
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
            - weight: 100
              podAffinityTerm:
                topologyKey: {{ . }}
                labelSelector:
                  matchLabels: {{- include "quorate.selector" $ | nindent 20 }}
            {{- end }}
      containers:
        - name: quorate
          image: {{ include "quorate.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          ports:
            - { name: http, containerPort: 8848 }
            - { name: grpc, containerPort: 9848 }
            - { name: peer, containerPort: 7848 }
          env: {{- include "quorate.nodeEnv" . | nindent 12 }}
          # Startup and liveness need no quorum, since a restart would not bring one back.
          startupProbe:
            {{ $livenessCheck }}
            periodSeconds: 2
            failureThreshold: {{ div .Values.rollout.startupSeconds 2 }}
          livenessProbe:
            {{ $livenessCheck }}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            {{- if .Values.tls.clientSecretName }}
            exec: { command: [quorate, status] }
            # It also asks the other nodes, and waits for those that are silent.
            timeoutSeconds: 15
            {{- else }}
            httpGet: { path: /nacos/v1/console/health/readiness, port: http, scheme: {{ upper $scheme }} }
            # Through an election, the answer may take 2.2 s.
            timeoutSeconds: 3
            {{- end }}
            periodSeconds: 3
            failureThreshold: 2
          lifecycle:
            # Keeps the ports open until the Service has stopped sending clients to them.
            preStop:
              exec: { command: [sleep, "5"] }
          resources: {{ toJson .Values.resources }}
          {{- include "quorate.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - { name: data, mountPath: /var/lib/quorate }
            - { name: members, mountPath: /run/quorate/members, readOnly: true }
            {{- include "quorate.tlsMounts" . | nindent 12 }}
            {{- if .Values.backups.claimName }}
            - { name: backups, mountPath: /var/lib/quorate-backups }
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - { name: members, configMap: { name: quorate-members } }
        {{- include "quorate.tlsVolumes" . | nindent 8 }}
        {{- with .Values.backups.claimName }}
        - { name: backups, persistentVolumeClaim: { claimName: {{ quote . }} } }
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
{{- /* Around a lone node, a budget would only keep it from being replaced while it is broken. */}}
{{- if not $isAlone }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: quorate
  labels: {{- include "quorate.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "quorate.selector" . | nindent 6 }}
{{- end }}
