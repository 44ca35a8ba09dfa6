apiVersion: v1
kind: Namespace
metadata:
  name: gpu-reduce
  labels:
    # The runners turn off seccomp and AppArmor for bubblewrap's sake, which the baseline level forbids.
    pod-security.kubernetes.io/enforce: privileged
