-- +goose Up

-- A settled payment's row is just over the 2 KB at which PostgreSQL starts to compress, and compressing
-- it took longer than the rest of its update. Larger rows are still compressed.
ALTER TABLE finalityd.requests SET (toast_tuple_target = 4080);
