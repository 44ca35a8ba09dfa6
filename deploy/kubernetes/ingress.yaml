# Put your host here, twice. /metrics and the probes are left out, and so stay inside the cluster.
# The controller must let through bodies of 25 MiB, as GitHub's webhooks may be.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gpu-reduce-server
spec:
  tls:
    - hosts: [gpu-reduce.example]
      secretName: gpu-reduce-tls
  rules:
    - host: gpu-reduce.example
      http:
        paths:
          - path: /webhook
            pathType: Exact
            backend: {service: {name: gpu-reduce-server, port: {name: http}}}
          - path: /results
            pathType: Prefix
            backend: {service: {name: gpu-reduce-server, port: {name: http}}}
          - path: /status
            pathType: Exact
            backend: {service: {name: gpu-reduce-server, port: {name: http}}}
