"""From datagen to print, with lanefold's functions in SQL and its operator between two tables."""

import lanefold.flink
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.table import StreamTableEnvironment

t_env = StreamTableEnvironment.create(StreamExecutionEnvironment.get_execution_environment().set_parallelism(2))
lanefold.flink.register_functions(t_env)
t_env.execute_sql("CREATE TEMPORARY FUNCTION haversine AS 'lanefold.flink.Scalar'")
t_env.execute_sql("""
    CREATE TEMPORARY TABLE orders (id BIGINT, shop AS MOD(id, 2), km AS haversine(0, 0, 0, id))
    WITH ('connector' = 'datagen', 'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '90')""")
t_env.execute_sql("CREATE TEMPORARY TABLE means (shop INT, km DOUBLE) WITH ('connector' = 'print')")
t_env.execute_sql("CREATE TEMPORARY TABLE tops (shop INT, id BIGINT, place INT) WITH ('connector' = 'print')")

tops = lanefold.flink.aggregate(t_env.from_path("orders"), keys=["shop"], calls=["top2_incremental(id)"])

statements = t_env.create_statement_set()
statements.add_insert_sql("INSERT INTO means SELECT shop, lf_round(lf_weighted_avg(km, id)) FROM orders GROUP BY shop")
statements.add_insert("tops", tops)
statements.execute().wait()
