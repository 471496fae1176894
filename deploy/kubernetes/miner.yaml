apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-miner
spec:
  # Both instances ingest and answer HTTP. One mines and the other stands by.
  replicas: 2
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: stream-miner
      app.kubernetes.io/component: service
  template:
    metadata:
      labels: *labels
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # Otherwise Kubernetes sets STREAM_MINER_PORT and the like, which are not settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: stream-miner
          image: stream-miner
          args: [run, --config, /etc/stream-miner/stream-miner.toml]
          envFrom:
            - secretRef: {name: stream-miner}
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/stream-miner, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: stream-miner}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: stream-miner
spec:
  selector:
    app.kubernetes.io/name: stream-miner
    app.kubernetes.io/component: service
  ports:
    - {name: http, port: 9464, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stream-miner
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: stream-miner
      app.kubernetes.io/component: service
