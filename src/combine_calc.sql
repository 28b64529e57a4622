\echo Use "CREATE EXTENSION combine_calc" to load this file. \quit

-- Joined at build time from the SQL files under src/.
--
-- A superuser runs this for whoever installs the extension, with that user's schema on the
-- search_path. So a call whose arguments are not exactly those of the built-in, as with format()
-- and unnest(), must name pg_catalog, or a closer match in that schema would be run instead.

