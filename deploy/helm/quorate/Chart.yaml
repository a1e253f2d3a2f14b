apiVersion: v2
name: quorate
description: A configuration and service discovery server for Nacos clients, on Raft
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
