"""PostgreSQL. tables.sql shows the tables, and each subject's package holds its functions and its queries."""
