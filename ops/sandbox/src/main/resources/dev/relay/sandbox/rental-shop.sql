-- Generated rows in tables that are named and typed like pagila's.
set timezone = 'UTC';
create type mpaa_rating as enum ('G', 'PG', 'PG-13', 'R', 'NC-17');
create domain year as int check (value > 1900);

create table country (country_id serial primary key, country text not null);
create table city (city_id serial primary key, city text not null, country_id int not null references country);
create table address (
    address_id serial primary key, address text not null, address2 text, district text not null,
    city_id int not null references city, postal_code text, phone text not null);
create table store (store_id serial primary key, manager_staff_id int not null, address_id int not null references address);
create table staff (
    staff_id serial primary key, first_name text not null, last_name text not null,
    address_id int not null references address, email text, store_id int not null references store,
    active boolean not null default true, username text not null, password text, picture bytea);
create table customer (
    customer_id serial primary key, store_id int not null references store, first_name text not null,
    last_name text not null, email text, address_id int not null references address,
    activebool boolean not null default true, create_date date not null default current_date, active int);
create table actor (actor_id serial primary key, first_name text not null, last_name text not null);
create table category (category_id serial primary key, name text not null);
create table language (language_id serial primary key, name char(20) not null);
create table film (
    film_id serial primary key, title text not null, description text, release_year year,
    language_id int not null references language, original_language_id int references language,
    rental_duration smallint not null default 3, rental_rate numeric(4, 2) not null default 4.99, length smallint,
    replacement_cost numeric(5, 2) not null default 19.99, rating mpaa_rating default 'G', special_features text[],
    fulltext tsvector not null);
create table film_actor (actor_id int references actor, film_id int references film, primary key (actor_id, film_id));
create table film_category (
    film_id int references film, category_id int references category, primary key (film_id, category_id));
create table inventory (
    inventory_id serial primary key, film_id int not null references film, store_id int not null references store);
create table rental (
    rental_id serial primary key, rental_date timestamptz not null, inventory_id int not null references inventory,
    customer_id int not null references customer, return_date timestamptz, staff_id int not null references staff);
select format('alter table %I add last_update timestamptz not null default now()', tablename)
from pg_tables where schemaname = 'public' \gexec

create table payment (
    payment_id serial, customer_id int not null references customer, staff_id int not null references staff,
    rental_id int not null references rental, amount numeric(5, 2) not null, payment_date timestamptz not null,
    primary key (payment_date, payment_id)) partition by range (payment_date);
select format('create table payment_p2022_0%s partition of payment for values from (%L) to (%L)',
              n, make_date(2022, n, 1), make_date(2022, n + 1, 1))
from generate_series(1, 7) n \gexec

create temporary view n as select n from generate_series(1, 1000) n;
insert into country (country) select 'Country ' || n from n limit 5;
insert into city (city, country_id) select 'Città ' || n, 1 + n % 5 from n limit 20;
insert into address (address, address2, district, city_id, postal_code, phone)
select n || ' "Main" Street', case n % 3 when 1 then '' when 2 then 'Flat ' || n end, 'District ' || n % 7,
       1 + n % 20, to_char(n * 97, 'fm00000'), '555' || n
from n limit 60;
insert into store (manager_staff_id, address_id) select n, n from n limit 2;
insert into staff (first_name, last_name, address_id, email, store_id, username, password, picture)
select 'Staff', 'No. ' || n, n, 'staff' || n || '@example.com', 1 + n % 2, 'staff' || n, md5(n::text),
       case when n > 1 then sha256(n::text::bytea) end
from n limit 4;
insert into customer (store_id, first_name, last_name, email, address_id, activebool, create_date, active)
select 1 + n % 2, 'Customer', 'No. ' || n, 'customer' || n || '@example.com', n, n % 9 > 0, date '2022-01-01' + n, n % 2
from n limit 50;
insert into actor (first_name, last_name) select 'Actor', 'No. ' || n from n limit 20;
insert into category (name) select 'Category ' || n from n limit 6;
insert into language (name) select 'Language ' || n from n limit 3;
insert into film (title, description, release_year, language_id, original_language_id, rental_rate, length, rating,
                  special_features, fulltext)
select 'FILM ' || n, 'The story of ' || n || ' boats', 1950 + n % 70, 1 + n % 3, nullif(n % 3, 0), n % 5 + 0.99, 60 + n,
       (enum_range(null::mpaa_rating))[1 + n % 5], (array['Trailers', 'Deleted Scenes', 'Commentaries'])[1:1 + n % 3],
       to_tsvector('english', 'The story of ' || n || ' boats')
from n limit 100;
insert into film_actor select actor_id, film_id from actor, film where (actor_id + film_id) % 6 = 0 and film_id % 25 > 0;
insert into film_category select film_id, 1 + film_id % 6 from film;
insert into inventory (film_id, store_id) select 1 + n % 90, 1 + n % 2 from n limit 200;
insert into rental (rental_date, inventory_id, customer_id, return_date, staff_id)
select taken, 1 + n % 200, 1 + n % 50, case when n % 11 > 0 then taken + '3 days' end, 1 + n % 4
from n, lateral (select timestamptz '2022-01-02' + n * interval '9 hours 0.123457 seconds') rented (taken) limit 500;
insert into payment (customer_id, staff_id, rental_id, amount, payment_date)
select customer_id, staff_id, rental_id, rental_id % 12 + 0.99, rental_date from rental;
analyze;
