\echo Use "CREATE EXTENSION snowflake_id" to load this file. \quit

-- Calls and operators are qualified throughout: a superuser runs this with the target schema on the
-- search path, where another role may have put a closer match.

\ir empty-schema.sql
\ir state.sql
\ir type.sql
\ir pasted.sql
\ir library/next.sql
\ir library/decode.sql
\ir library/times.sql
\ir library/text.sql
\ir library/uuids.sql
\ir library/scramble.sql
\ir library/administration.sql
\ir library/clusters.sql
\ir library/segments.sql
\ir library/status.sql
\ir library/adopt.sql
\ir native/configure.sql
\ir native/uninstall.sql
\ir views.sql
\ir adopt/helpers-schema.sql
\ir adopt/column.sql
\ir adopt/properties.sql
\ir adopt/definitions.sql
\ir adopt/dependents.sql
\ir adopt/widening.sql
\ir adopt/currval.sql
\ir adopt/obstacles.sql
\ir adopt/locks.sql
\ir adopt/risks.sql
\ir adopt/rehearsal.sql
\ir adopt/plan.sql
\ir adopt/schema.sql
\ir adopt/unadopt.sql
\ir adopt/audit.sql
\ir online/shadows.sql
\ir online/fill.sql
\ir online/script.sql
\ir online/finish.sql
\ir online/swap.sql
\ir adopt/grants.sql
\ir grants.sql
\ir native/owner.sql
\ir native/lastval.sql
