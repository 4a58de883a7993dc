"""What a message to a contact says, and when it is tried again."""
