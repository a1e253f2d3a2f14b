# For clients of configs: the nodes that are serving. Without a quorum there are none.
apiVersion: v1
kind: Service
metadata:
  name: quorate
  labels: {{- include "quorate.labels" . | nindent 4 }}
spec:
  selector: {{- include "quorate.selector" . | nindent 4 }}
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
  labels: {{- include "quorate.labels" . | nindent 4 }}
    app.kubernetes.io/component: peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "quorate.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 8848, targetPort: http }
    - { name: grpc, port: 9848, targetPort: grpc, appProtocol: tcp }
    - { name: peer, port: 7848, targetPort: peer }
