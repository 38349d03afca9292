create table daily (day date, sku varchar(16), qty int not null, checked boolean not null default false, primary key (day, sku));
