apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gpu-reduce
resources: [namespace.yaml, redis.yaml, server.yaml, ingress.yaml, runner-cpu.yaml, runner-gpu.yaml]
images: # build them from ../docker, and name them here
  - {name: gpu-reduce-server, newName: registry.example/gpu-reduce-server}
  - {name: gpu-reduce-runner, newName: registry.example/gpu-reduce-runner}
  - {name: gpu-reduce-runner-nvidia, newName: registry.example/gpu-reduce-runner-nvidia}
