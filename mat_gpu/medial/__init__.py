"""From ink to the medial axis, contour scores and what is made of them."""
