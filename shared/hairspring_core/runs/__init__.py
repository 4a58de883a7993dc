"""What a run is: its states, what it was fired with, and the journal of its steps."""
