"""From ink to the medial axis and contour scores."""
