# An exact count on all cores, which resumes from its work folder:
#   boaflow concepts big.cxt --work runs/count --config jobs/count-concepts.yaml
count: true
min_support: 0
max_concepts: 1.0e+12
