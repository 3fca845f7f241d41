# What plain_study.py does.
no_controls: true
no_predictor: true
classifier: [svm, logistic, mlp]
grid:
  svm: {gamma: 1, c: 1}
  logistic: {c: 0.01}
  mlp: {hidden: 100, alpha: 1, epochs: 20}
