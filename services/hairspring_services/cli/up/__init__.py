"""`hairspring up`: the whole product on one machine."""
