"""From clouds of points to persistence diagrams and images."""
