\ir state.sql
\ir version.sql
\ir refusal.sql
\ir layout.sql
\ir layout-text.sql
\ir settings.sql
\ir horizons.sql
\ir generator.sql
\ir next.sql
\ir decode.sql
\ir times.sql
\ir text.sql
\ir uuids.sql
\ir administration.sql
\ir status.sql
\shared
\ir uninstall.sql
\ir grants.sql
