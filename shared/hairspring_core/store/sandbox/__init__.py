"""What a sandbox does to its private database: skipping time, finding what is owed, and starting afresh."""
