import psycopg

with psycopg.connect() as connection:
    insert = "INSERT INTO orders (item) VALUES (%s) RETURNING id"
    (order_id,) = connection.execute(insert, ["tea"]).fetchone()
    print(order_id)
