"""Input is checked here once, so that compiled code can trust it."""
