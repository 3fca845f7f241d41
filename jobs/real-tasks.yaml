# Attribute clustering on SPECT, and link prediction on the ICFCA community:
#   boaflow evaluate MODEL --out runs/real-tasks --config jobs/real-tasks.yaml \
#     --clustering SPECT.train --links icfca-context.csv --years decoding.json
clusters: [2, 5, 10]
cut_year: [2013, 2015]
repeats: 20
seed: 0
