-- What every edition does for a database's owner, as region 3, machine 5.
\ir checks.sql

CALL pg_temp.expect('snowflake_last()', '55000');
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next(), turn serial);
GRANT ALL ON t, t_turn_seq TO PUBLIC;
INSERT INTO t SELECT FROM generate_series(1, 20000);
CALL pg_temp.expect('SELECT bool_and(rises) FROM (SELECT id > lag(id) OVER (ORDER BY turn) FROM t) AS s (rises)', 'true');
CALL pg_temp.expect('SELECT DISTINCT (region, machine) FROM t, snowflake_decode(id)', '(3,5)');
CALL pg_temp.expect('SELECT max(id) = snowflake_last() FROM t', 'true');
CALL pg_temp.expect($$snowflake_time(snowflake_next()) BETWEEN now() - interval '1 ms' AND clock_timestamp()$$, 'true');
CALL pg_temp.expect('SELECT count(DISTINCT id) FROM snowflake_next_batch(5000) AS id', '5000');
CALL pg_temp.expect('snowflake_next_batch(-1)', '22023');
CALL pg_temp.expect('snowflake_nextval(0)', '42809');
CALL pg_temp.expect($$snowflake_time(4194304, 'default tick=00:00:00.25') = '2020-01-01 00:00:00.25Z'$$, 'true');
CALL pg_temp.expect('SELECT (state, can_issue, region, machine, last_id = snowflake_last(), layout) FROM snowflake_status',
                    '(ready,t,3,5,t,"time:41 region:5 machine:5 sequence:12 epoch=2020-01-01T00:00:00Z")');

-- The stored formats.
CALL pg_temp.expect('SELECT last_value >= snowflake_last() AND last_value & 4194303 = 417791 FROM snowflake_id_internal.horizon_1', 'true');
CALL pg_temp.expect('SELECT last_value FROM snowflake_id_internal.layout_check', '752034249');

BEGIN READ ONLY;
CALL pg_temp.expect('snowflake_next()', '25006');
COMMIT;

SELECT snowflake_configure(machine => 5, region => 3, layout => 'default', max_clock_wait => '5 s', on_copy => 'WARN');
CALL pg_temp.expect('snowflake_configure(machine => 32) IS NULL', :'misfit');

SELECT snowflake_ceil(clock_timestamp() + interval '200 ms') AS ahead \gset
SELECT snowflake_advance(:ahead);
CALL pg_temp.expect('snowflake_next() > ' || :ahead, 'true');
CALL pg_temp.expect($$snowflake_advance(snowflake_floor(now() + interval '1 h'))$$, '22023');

CALL pg_temp.expect('SELECT bool_and(uuid_v7_time(uuid_v7_sortable()) >= date_trunc(''second'', now())) FROM t WHERE turn < 99', 'true');
CALL pg_temp.expect('SELECT count(DISTINCT ulid_next()) FROM t WHERE turn < 99', '98');

-- A time range becomes the index's condition.
ANALYZE t;
DO $$
DECLARE
    plan json;
BEGIN
    EXECUTE $sql$EXPLAIN (FORMAT JSON) SELECT * FROM t
        WHERE snowflake_between(id, now() - interval '2 days', now() - interval '1 day')$sql$ INTO plan;
    ASSERT plan -> 0 -> 'Plan' ->> 'Index Cond' LIKE '%>=%<=%', plan;
    -- Bare constants are what a foreign server can be sent.
    EXECUTE $sql$EXPLAIN (FORMAT JSON) SELECT * FROM t
        WHERE snowflake_between(id, '2021-01-01Z', '2021-01-02Z', 'default')$sql$ INTO plan;
    ASSERT plan -> 0 -> 'Plan' ->> 'Index Cond' ~ '^\(\(id >= .\d+.::bigint\) AND \(id <= .\d+.::bigint\)\)$', plan;
END
$$;

CREATE TABLE old (id serial PRIMARY KEY);
INSERT INTO old DEFAULT VALUES;
SELECT count(*) FROM snowflake_adopt('old', 'id', keep_currval => true);
GRANT SELECT, INSERT ON old TO guest;
GRANT USAGE ON old_id_seq TO guest;
CREATE SEQUENCE other INCREMENT 10;
GRANT USAGE ON other TO guest;

-- Another role needs no grant, and can change nothing.
\connect - guest
\ir checks.sql
INSERT INTO old DEFAULT VALUES;
CALL pg_temp.expect('SELECT (max(id) = lastval(), snowflake_time(max(id)) > ''2025-01-01'') FROM old', '(t,t)');
CALL pg_temp.expect($$snowflake_nextval('other')$$, '42501');
CALL pg_temp.expect($$nextval('other')$$, '1');
CALL pg_temp.expect('snowflake_configure(machine => 6)', '42501');
CALL pg_temp.expect('snowflake_advance(1)', '42501');
CALL pg_temp.expect('snowflake_confirm_number()', '42501');
CALL pg_temp.expect($$SELECT count(*) > 9 AND bool_and(pg_temp.answer(format('nextval(%s)', oid)) = '42501')
    FROM pg_class WHERE relkind = 'S' AND relnamespace::regnamespace::text LIKE 'snowflake%'$$, 'true');
SELECT pg_temp.answer($$set_config('snowflake_id.machine', '9', false)$$);
CALL pg_temp.expect('(snowflake_decode(snowflake_next())).machine', '5');
