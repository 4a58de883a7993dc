"""The services, and the command line that launches them."""
