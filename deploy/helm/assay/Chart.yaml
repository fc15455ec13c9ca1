apiVersion: v2
name: assay
description: A background audit scanner for Kubernetes that keeps the history of its findings in Postgres
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.27.0-0"
keywords: [security, audit, policy, pod-security]
