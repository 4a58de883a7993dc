"""Where each schedule has got to."""
