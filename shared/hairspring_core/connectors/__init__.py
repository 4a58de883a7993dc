"""The ways out: outbound calls, the rules on where they may go, and secrets."""
