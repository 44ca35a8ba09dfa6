apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gpu-reduce
resources: [namespace.yaml, redis.yaml, server.yaml, ingress.yaml, runner-cpu.yaml, runner-gpu.yaml]
images: # put your registry here, or that of a release's images (docs/installing.md)
  - {name: gpu-reduce-server, newName: registry.example/gpu-reduce-server, newTag: 1.0.0}
  - {name: gpu-reduce-runner, newName: registry.example/gpu-reduce-runner, newTag: 1.0.0}
  - {name: gpu-reduce-runner-nvidia, newName: registry.example/gpu-reduce-runner-nvidia, newTag: 1.0.0}
