"""From a photo to ink."""
