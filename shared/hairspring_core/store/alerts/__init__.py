"""Notices, and the messages that tell contacts of them."""
