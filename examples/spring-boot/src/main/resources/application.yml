server:
  address: 127.0.0.1

spring:
  application:
    name: shop
  config:
    import: nacos:shop.yml?group=DEFAULT_GROUP
  cloud:
    nacos:
      server-addr: 127.0.0.1:8848
      discovery:
        # This example uses configs alone.
        enabled: false
