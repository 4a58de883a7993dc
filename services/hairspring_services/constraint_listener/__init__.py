"""The constraint listener: watches the outside world."""
