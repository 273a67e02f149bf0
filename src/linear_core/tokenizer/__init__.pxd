"""Unicode, normalisation, scanning and word shapes."""
