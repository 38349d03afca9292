create table student (name varchar(20) not null, age int) default charset utf8mb4;
