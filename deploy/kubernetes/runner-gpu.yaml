# One GPU for each runner. KEDA starts them as jobs wait for sm_90, and stops them all when none does.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpu-reduce-runner-gpu
spec:
  selector:
    matchLabels: {app: gpu-reduce-runner, pool: gpu}
  template:
    metadata:
      labels: {app: gpu-reduce-runner, pool: gpu, gpu-reduce-queue: client}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      hostUsers: false # which procMount needs
      nodeSelector: {nvidia.com/gpu.family: hopper}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: runner
          image: gpu-reduce-runner-nvidia
          envFrom:
            - secretRef: {name: gpu-reduce-queue}
          env:
            - {name: GPU_REDUCE_CORES, value: "4"}
            - {name: GPU_REDUCE_GPU, value: only}
            - {name: GPU_REDUCE_CHECK_GPU, value: "true"}
            - {name: GPU_REDUCE_LABELS, value: sm_90}
          resources:
            requests: {cpu: "4", memory: 14Gi}
            limits: {memory: 14Gi, nvidia.com/gpu: 1}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            # The default profiles forbid the namespaces and the /proc that bubblewrap makes.
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: gpu-reduce-runner-gpu
spec:
  scaleTargetRef: {name: gpu-reduce-runner-gpu}
  minReplicaCount: 0
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # Running jobs count, or the pool would shrink under them. Every server reports the same figures.
        query: sum(max by (needs) (gpu_reduce_demand{needs=~"(.*,)?sm_90(,.*)?"}))
        threshold: "1"
