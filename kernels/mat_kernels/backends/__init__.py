"""Back ends allocate arrays and launch stages; they hold no arithmetic."""
