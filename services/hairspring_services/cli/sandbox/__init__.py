"""The process behind `hairspring.testing.Sandbox`: the real services, with skipped time and nothing outside."""
