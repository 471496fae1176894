# A Dask scheduler and its workers, for cluster.scheduler.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-miner-scheduler
spec:
  replicas: 1
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: stream-miner
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scheduler
          image: stream-miner
          command: [dask, scheduler, --port, "8786", --no-dashboard]
          ports:
            - {name: dask, containerPort: 8786}
          readinessProbe:
            tcpSocket: {port: dask}
          livenessProbe:
            tcpSocket: {port: dask}
            initialDelaySeconds: 60
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-miner-worker
spec:
  replicas: 2
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: stream-miner
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: stream-miner
          command: [dask, worker, "tcp://stream-miner-scheduler:8786", --worker-port, "8786", --no-dashboard]
          ports:
            - {name: dask, containerPort: 8786}
          readinessProbe:
            tcpSocket: {port: dask}
          livenessProbe:
            tcpSocket: {port: dask}
            initialDelaySeconds: 60
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: stream-miner-scheduler
spec:
  selector:
    app.kubernetes.io/name: stream-miner
    app.kubernetes.io/component: scheduler
  ports:
    - {name: dask, port: 8786, targetPort: dask}
---
# Dask runs any code that it is sent, so only Stream Miner's own pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stream-miner-dask
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: stream-miner
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [scheduler, worker]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: stream-miner
