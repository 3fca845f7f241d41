# The study of Das, Haque and Tanveer on Kaggle's "TED Talks" files, with the verdict's controls:
#   tdaflow run TED_FOLDER --out runs/ted --config jobs/ted-study.yaml
encoder: [minilm]
metric: angular
resolution: 30
sigma: 0.01
ratings_per: views
classifier: [svm, logistic, mlp, ridge]
folds: 10
inner_folds: 3
seed: 0
grid:
  svm: {gamma: [0.5, 1, 2], c: [0.3, 1, 3]}
  logistic: {c: [0.0003, 0.001, 0.003, 0.01, 0.1, 1]}
  mlp: {hidden: [100], alpha: [1, 10, 30], epochs: [5, 10, 20, 40]}
