# From the repository's root:
#   docker build --file cluster/Dockerfile --tag shapeflow:0.1.0 .
FROM python:3.14-slim

# KubeRay's probes call wget. Under the cluster launcher, the head sets workers up with ssh and rsync.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY constraints.txt pyproject.toml README.md LICENSE /src/
COPY packaging /src/packaging
COPY boaflow /src/boaflow
COPY flowcore /src/flowcore
COPY tdaflow /src/tdaflow
# The autoscaler on AWS needs boto3. PyPI's torch for Linux brings its own CUDA libraries.
# The compiler is only for building gensim.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && pip install --no-cache-dir --constraint /src/constraints.txt /src boto3 \
    && apt-get purge --yes --auto-remove g++ \
    && rm -rf /src /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 ray

USER 1000
# The launcher mounts files below this variable, or else below /root.
ENV HOME=/home/ray
WORKDIR /home/ray
RUN mkdir --mode=700 .ray
COPY jobs jobs
ENV RAY_USAGE_STATS_ENABLED=0 NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

# Otherwise every new node would download the default encoder and compile the kernels.
RUN python -c "import tdaflow; tdaflow.load_encoder('minilm'); tdaflow.loops([[1, 0], [0, 1], [-1, 0], [0, -1]])" \
    && python -c "import boaflow; c = boaflow.random_context(9, 9); boaflow.co_intent(c); boaflow.load_model().embed(c)"
