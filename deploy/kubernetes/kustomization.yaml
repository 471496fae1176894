# kubectl apply -k deploy/kubernetes, once the secret exists: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - miner.yaml
  # - workers.yaml
images:
  - name: stream-miner
    newName: stream-miner # Where you pushed the image.
    newTag: 0.2.0
configMapGenerator:
  - name: stream-miner
    files: [stream-miner.toml]
