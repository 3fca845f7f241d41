# The paper's Table 1 on the first 500 talks that have sentences, with three of its encoders' stand-ins:
#   tdaflow run TED_FOLDER --out runs/encoders --config jobs/ted-encoders.yaml
limit: 501
encoder: [minilm, bert, use-stand-in, infersent-stand-in, gensen-stand-in]
classifier: [svm, logistic, mlp]
folds: 10
seed: 0
