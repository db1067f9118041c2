"""Back ends replay a `Program` on a device; they hold no arithmetic."""
