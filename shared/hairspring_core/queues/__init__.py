"""Work queues, as pure logic: what an item must look like, and how many runs a backlog wants."""
