"""What has been applied, and its versions."""
