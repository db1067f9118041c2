"""From photos and pictures to ink."""
