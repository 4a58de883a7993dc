"""What travels between services, and between the gateway and its clients. proto/ is generated from these."""
