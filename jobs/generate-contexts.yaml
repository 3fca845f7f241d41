# The training set of the Bag of Attributes paper:
#   boaflow generate --out runs/contexts --config jobs/generate-contexts.yaml
train: 5000
test: 1000
dev_share: 0.1
size: [5x5, 10x10, 10x20, 20x10, 20x20]
density: 0.3
generator: independent
seed: 0
