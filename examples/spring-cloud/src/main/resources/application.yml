spring:
  cloud:
    nacos:
      server-addr: 127.0.0.1:8848

---
spring:
  application:
    name: greeter
  config:
    activate:
      on-profile: provider
    import: nacos:greeter.properties?group=DEFAULT_GROUP
  cloud:
    nacos:
      discovery:
        ip: ${server.address}

server:
  address: 127.0.0.1
  port: 0

---
spring:
  application:
    name: caller
  config:
    activate:
      on-profile: consumer
  main:
    web-application-type: none
  cloud:
    nacos:
      config:
        enabled: false
    loadbalancer:
      # The Nacos client already holds a list that quorate keeps current. This cache would lag 35 s.
      cache:
        enabled: false
      # Show every failure.
      retry:
        enabled: false
