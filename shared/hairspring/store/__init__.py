"""PostgreSQL: connections, migrations, and the queries that several services share."""
