# The ablations of the Bag of Attributes paper:
#   boaflow ablate MODEL --out runs/ablation --config jobs/ablate.yaml
size: [5, 10, 20, 50, 100, 200, 500]
size_samples: 20
density: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
density_samples: 100
concept_samples: 200
seed: 0
