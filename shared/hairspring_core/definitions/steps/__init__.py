"""One spec for each kind of step. The runner's steps/ has the matching executors."""
