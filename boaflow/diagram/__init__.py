"""Line diagrams of ordered sets of concepts: labels, layout, and the three file formats."""
