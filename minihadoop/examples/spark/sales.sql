-- A partitioned Hive table, joined with Parquet: minihadoop spark-sql -f sales.sql
CREATE TABLE IF NOT EXISTS sales (item INT, amount INT) PARTITIONED BY (year INT) STORED AS TEXTFILE;
INSERT OVERWRITE sales PARTITION (year = 2023) VALUES (1, 100);
INSERT OVERWRITE sales PARTITION (year = 2024) VALUES (1, 5), (2, 7), (1, 6);

CREATE TABLE IF NOT EXISTS items (id INT, name STRING) STORED AS PARQUET;
INSERT OVERWRITE items VALUES (1, 'tea'), (2, 'rice');

SELECT name, sum(amount) FROM sales JOIN items ON item = id WHERE year = 2024 GROUP BY name ORDER BY name;
