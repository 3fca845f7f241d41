# Attribute clustering and completion on SPECT, and link prediction on the ICFCA community:
#   boaflow evaluate MODEL --out runs/real-tasks --config jobs/real-tasks.yaml \
#     --clustering SPECT.train --completion SPECT.train --links icfca-context.csv --years decoding.json
clusters: [2, 5, 10]
cut_year: [2008, 2009, 2010, 2011, 2012, 2013, 2014, 2015, 2016]
repeats: 20
seed: 0
