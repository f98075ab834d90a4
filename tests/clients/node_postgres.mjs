import pg from "pg";

const pool = new pg.Pool();
const inserted = await pool.query("INSERT INTO orders (item) VALUES ($1) RETURNING id", ["tea"]);
const id = inserted.rows[0].id; // a string
const found = await pool.query("SELECT id, item FROM orders WHERE id = $1", [id]);
console.log(JSON.stringify(found.rows[0]));
await pool.end();
