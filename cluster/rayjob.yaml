# One job on a cluster that KubeRay starts for it and then removes:
#   kubectl apply --filename cluster/rayjob.yaml
# It needs KubeRay 1.5.1 or newer. Set the image and the bucket, and give both service accounts access to that bucket.
# The driver runs on the head. KubeRay also lets the head's account add and remove pods, which workers need not do.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shapeflow-head
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shapeflow-worker
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: shapeflow
spec:
  entrypoint: >-
    tdaflow run s3://your-bucket/ted --out s3://your-bucket/runs/ted --config /home/ray/jobs/ted-study.yaml
  # A second try resumes from the shards of the first.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 120
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams:
        num-cpus: "0" # the driver has this node to itself
      template:
        spec:
          serviceAccountName: shapeflow-head
          restartPolicy: Never
          containers:
            - name: ray-head
              image: &image your-registry/shapeflow:0.1.0
              resources:
                requests: &head {cpu: "2", memory: 12Gi}
                limits: *head
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 10
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: shapeflow-worker
            restartPolicy: Never
            containers:
              - name: ray-worker
                image: *image
                resources:
                  requests: &cpu {cpu: "8", memory: 24Gi}
                  limits: *cpu
      # Embedding and training ask for GPUs if the cluster can get any. Remove this group if yours cannot.
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: shapeflow-worker
            restartPolicy: Never
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: *image
                resources:
                  requests: &gpu {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
                  limits: *gpu
