# Three nodes on one host, at 127.0.0.1:8848 to 8850. See docs/deployment.md.
name: quorate

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    QUORATE_AUTH: "true"
    QUORATE_ADMIN_PASSWORD: ${QUORATE_ADMIN_PASSWORD:?choose the first password of the admin nacos}
    QUORATE_MEMBERS: node-1:8848,node-2:8848,node-3:8848
    QUORATE_CLUSTER_SECRET: ${QUORATE_CLUSTER_SECRET:?make one with `openssl rand -hex 16`}
  restart: unless-stopped
  # A node drains for up to about 20 s.
  stop_grace_period: 30s
  # Each listener holds a connection.
  ulimits:
    nofile: 262144
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# A gRPC client adds 1000 to the HTTP port that it is given. On loopback only, since there is no TLS.
services:
  node-1:
    <<: *node
    ports: ["127.0.0.1:8848:8848", "127.0.0.1:9848:9848"]
    volumes: ["node-1:/var/lib/quorate"]
  node-2:
    <<: *node
    ports: ["127.0.0.1:8849:8848", "127.0.0.1:9849:9848"]
    volumes: ["node-2:/var/lib/quorate"]
  node-3:
    <<: *node
    ports: ["127.0.0.1:8850:8848", "127.0.0.1:9850:9848"]
    volumes: ["node-3:/var/lib/quorate"]

volumes:
  node-1:
  node-2:
  node-3:
