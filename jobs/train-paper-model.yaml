# The reference model, boaflow/models/shipped/paper, on the paper's training set:
#   boaflow train --out runs/model --config jobs/train-paper-model.yaml
model: paper
epochs: [5, 95]
batch_size: 32
learning_rate: 0.003
hidden: 32
seed: 0
