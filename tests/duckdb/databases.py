import os

import duckdb

PLUGIN = os.environ["LANEFOLD_TEST_PLUGIN"]


def connect(database=":memory:", **options):
    return duckdb.connect(database, config={"allow_unsigned_extensions": True, "threads": 4}, **options)


def one(db, query):
    return db.execute(query).fetchall()[0]
