-- One line for each fact that a user can depend on. Each column, grant and setting has a line of
-- its own, so that an addition changes no other line.
WITH extension AS (
    SELECT * FROM pg_extension WHERE extname = 'snowflake_id'
), member AS (
    SELECT classid, objid, pg_describe_object(classid, objid, 0) AS name
    FROM pg_depend, extension
    WHERE deptype = 'e' AND refclassid = 'pg_extension'::regclass AND refobjid = extension.oid
      -- Whether row types and array types count as members depends on PostgreSQL's version.
      AND NOT EXISTS (SELECT FROM pg_type
                      WHERE (tableoid, oid) = (classid, objid) AND (typrelid <> 0 OR typelem <> 0))
), function AS (
    SELECT name, p.* FROM member JOIN pg_proc AS p ON (p.tableoid, p.oid) = (classid, objid)
), relation AS (
    SELECT name, c.* FROM member JOIN pg_class AS c ON (c.tableoid, c.oid) = (classid, objid)
), type AS (
    SELECT name, t.* FROM member JOIN pg_type AS t ON (t.tableoid, t.oid) = (classid, objid)
), rights (name, owner, acl) AS (
    SELECT name, proowner, coalesce(proacl, acldefault('f', proowner)) FROM function
    UNION ALL
    SELECT name, typowner, coalesce(typacl, acldefault('T', typowner)) FROM type
    UNION ALL
    SELECT name, relowner, relacl FROM relation
    UNION ALL
    SELECT name, nspowner, nspacl
    FROM member JOIN pg_namespace AS n ON (n.tableoid, n.oid) = (classid, objid)
), fact (name, fact) AS (
    SELECT 'extension snowflake_id',
           format('relocatable %s, superuser %s, trusted %s', relocatable, superuser, trusted)
    FROM extension JOIN pg_available_extension_versions ON (name, version) = (extname, extversion)

    UNION ALL
    SELECT name, NULL FROM member

    UNION ALL
    SELECT name, format('takes (%s), returns %s%s',
                        -- Without the OUT arguments, which come last and are listed below.
                        regexp_replace(pg_get_function_arguments(oid), '(^|, )OUT .*', ''),
                        CASE WHEN proretset THEN 'setof ' END, prorettype::regtype)
    FROM function

    UNION ALL
    SELECT name, format('result %s is %s %s', place - pronargs, result, type::regtype)
    FROM function,
         unnest(proargnames, proallargtypes, proargmodes) WITH ORDINALITY AS a (result, type, mode, place)
    WHERE mode IN ('o', 'b', 't')

    UNION ALL
    SELECT name, concat_ws(', ',
        CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END,
        'parallel ' || CASE proparallel WHEN 's' THEN 'safe' WHEN 'r' THEN 'restricted' ELSE 'unsafe' END,
        CASE WHEN proisstrict THEN 'strict' ELSE 'called on null' END,
        CASE WHEN prosecdef THEN 'security definer' ELSE 'security invoker' END,
        CASE WHEN proleakproof THEN 'leakproof' END,
        CASE prokind WHEN 'w' THEN 'window' WHEN 'a' THEN 'aggregate' WHEN 'p' THEN 'procedure' END,
        'support ' || nullif(prosupport::oid, 0)::regproc,
        'set ' || array_to_string(proconfig, ', set '))
    FROM function

    UNION ALL
    SELECT name, concat('language ', lanname, CASE WHEN lanname IN ('c', 'internal') THEN ', symbol ' || prosrc END)
    FROM function JOIN pg_language ON pg_language.oid = prolang

    UNION ALL
    SELECT name, format('column %s is %s %s', attnum, attname, format_type(atttypid, atttypmod))
    FROM relation JOIN pg_attribute ON attrelid = relation.oid
    WHERE relkind <> 'S' AND attnum > 0 AND NOT attisdropped

    UNION ALL
    SELECT name, format('%s from %s to %s, start %s', seqtypid::regtype, seqmin, seqmax, seqstart)
    FROM relation JOIN pg_sequence ON seqrelid = relation.oid

    UNION ALL
    SELECT name, 'dumped' FROM relation JOIN extension ON relation.oid = ANY (extconfig)

    UNION ALL
    SELECT name, format('length %s, category %s, converted by %s, %s, %s and %s',
                        typlen, typcategory, typinput, typoutput, typreceive, typsend)
    FROM type

    UNION ALL
    SELECT name, concat(
        CASE castcontext WHEN 'i' THEN 'implicit' WHEN 'a' THEN 'assignment' ELSE 'explicit' END,
        CASE castmethod WHEN 'b' THEN ', binary' WHEN 'i' THEN ', through text'
                        ELSE ', by ' || castfunc::regprocedure END)
    FROM member JOIN pg_cast AS c ON (c.tableoid, c.oid) = (classid, objid)

    UNION ALL
    -- The owner's own rights are left out: PostgreSQL 17 adds MAINTAIN to them.
    SELECT name, concat('granted to ', coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), ', ',
                        privilege_type, CASE WHEN is_grantable THEN ' with grant option' END)
    FROM rights, aclexplode(acl) WHERE grantee <> owner

    UNION ALL
    -- A function that is revoked needs a line too, or a later grant would be a mere addition.
    SELECT name, 'closed to PUBLIC' FROM rights
    WHERE NOT EXISTS (SELECT FROM aclexplode(acl) WHERE grantee = 0)

    UNION ALL
    SELECT 'setting ' || name, format('%s, context %s, default %L', vartype, context, boot_val)
    FROM pg_settings WHERE starts_with(name, 'snowflake_id.')
)
SELECT concat_ws(': ', name, fact) FROM fact ORDER BY name COLLATE "C", fact COLLATE "C" NULLS FIRST
