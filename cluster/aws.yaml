# An autoscaling cluster on AWS, without public addresses. From a machine that reaches the subnet:
#   export RAY_AUTH_MODE=token && ray get-auth-token --generate > /dev/null
#   ray up cluster/aws.yaml
#   ray dashboard cluster/aws.yaml     # an SSH tunnel to the Jobs API, at 127.0.0.1:8265
# Set every value that starts with "your-". The security group should admit only its own members, and SSH from you.
# Without one, Ray would make a group that opens SSH to everyone.
cluster_name: shapeflow
max_workers: 14
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  use_internal_ips: true
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: your-registry/shapeflow:0.1.0
  container_name: shapeflow
  run_options:
    - --ulimit nofile=65536:65536
    - --env RAY_AUTH_MODE=token

# Where Ray looks for its token, on your machine and in the image. Older launchers do not send it unasked.
file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # the driver has this node to itself
    node_config: &node
      InstanceType: m7a.xlarge
      ImageId: your-image-with-docker-and-nvidia-drivers
      # It must be allowed to start and end instances, and to pass them the workers' profile.
      IamInstanceProfile: {Name: your-head-profile-with-access-to-the-bucket}
      MetadataOptions: {HttpTokens: required}
      NetworkInterfaces:
        - DeviceIndex: 0
          AssociatePublicIpAddress: false
          SubnetId: your-private-subnet
          Groups: [your-security-group]
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 100, Encrypted: true}}
  cpu:
    min_workers: 0
    max_workers: 10
    resources: {CPU: 8}
    node_config:
      <<: *node
      InstanceType: m7a.2xlarge
      IamInstanceProfile: &worker {Name: your-worker-profile-with-access-to-the-bucket}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 4, GPU: 1}
    node_config:
      <<: *node
      InstanceType: g6.xlarge
      IamInstanceProfile: *worker

# The image has everything. Ray's defaults would install a nightly build, and put the dashboard on every interface.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
