# Needs the secrets that docs/operating.md lists.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpu-reduce-server
spec:
  replicas: 2
  selector:
    matchLabels: {app: gpu-reduce-server}
  template:
    metadata:
      labels: {app: gpu-reduce-server, gpu-reduce-queue: client}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be named like our own variables
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: gpu-reduce-server
          envFrom:
            - secretRef: {name: gpu-reduce-server}
            - secretRef: {name: gpu-reduce-queue}
          env:
            - {name: GPU_REDUCE_PRIVATE_KEY, value: /key/app.pem}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe: # its answer says whether Redis, the store or the key is at fault
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 6
          livenessProbe: # /healthz also fails with Redis, which a restart would not cure
            tcpSocket: {port: http}
            initialDelaySeconds: 45
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the Service has stopped sending webhooks here
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: key, mountPath: /key, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: data # for the copies of open requests, which restore them if Redis loses its data
          emptyDir: {sizeLimit: 1Gi}
        - name: key
          secret: {secretName: gpu-reduce-key}
---
apiVersion: v1
kind: Service
metadata:
  name: gpu-reduce-server
spec:
  selector: {app: gpu-reduce-server}
  ports:
    - {name: http, port: 80, targetPort: http}
