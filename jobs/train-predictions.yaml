# The networks for missing crosses and links in boaflow/models/shipped/equivariant. They start afresh, and the base
# model's vectors, count and co-intent stay as they are:
#   boaflow train --out runs/model --config jobs/train-predictions.yaml
base: equivariant
preset: cpu
epochs: [1, 10]
batch_size: 32
learning_rate: 0.002
seed: 0
