"""The experiments of Rezanejad et al. (2023)."""
