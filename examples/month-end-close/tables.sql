create table staged_entries (period text not null, amount numeric not null);
create table closings (period text primary key, entries bigint not null, total numeric not null);
