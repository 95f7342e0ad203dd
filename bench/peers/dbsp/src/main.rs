//! dbsp-peer QUERY WORKERS STEP_ROWS FILE: runs a changelog through Feldera's dbsp, taking the output after each step.
//! FILE holds rows of four i64: key, value, weight, sign. Prints the seconds, then the rows that stand in the end.
use dbsp::typed_batch::IndexedZSetReader;
use dbsp::utils::Tup2;
use dbsp::{DBData, OrdIndexedZSet, RootCircuit, Runtime, Stream};
use std::collections::BTreeMap;
use std::time::Instant;

type Rows<V> = Stream<RootCircuit, OrdIndexedZSet<i64, V>>;

fn race<V: DBData>(arguments: &[String], value: fn(&[i64]) -> V, query: fn(&Rows<V>) -> Rows<i64>) {
    let bytes = std::fs::read(&arguments[4]).unwrap();
    let words: Vec<i64> = bytes
        .chunks(8)
        .map(|word| i64::from_le_bytes(word.try_into().unwrap()))
        .collect();
    let row = |row: &[i64]| Tup2(row[0], Tup2(value(row), row[3]));
    let steps: Vec<Vec<_>> = words
        .chunks(4 * arguments[3].parse::<usize>().unwrap())
        .map(|step| step.chunks(4).map(row).collect())
        .collect();
    let workers: usize = arguments[2].parse().unwrap();
    let (mut circuit, (input, output)) = Runtime::init_circuit(workers, move |circuit| {
        let (rows, input) = circuit.add_input_indexed_zset::<i64, V>();
        Ok((input, query(&rows).output()))
    })
    .unwrap();

    let mut changes = Vec::new();
    let start = Instant::now();
    for mut step in steps {
        input.append(&mut step);
        circuit.transaction().unwrap();
        changes.extend(output.take_from_all());
    }
    println!("{}", start.elapsed().as_secs_f64());

    let mut table = BTreeMap::new();
    for (key, value, weight) in changes.iter().flat_map(|batch| batch.iter()) {
        *table.entry((key, value)).or_insert(0) += weight;
    }
    for ((key, value), weight) in table {
        (0..weight).for_each(|_| println!("{key} {value}"));
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    if arguments[1] == "top2" {
        race(&arguments, |row| row[1], |rows| rows.topk_desc(2));
    } else {
        race(
            &arguments,
            |row| Tup2(row[1] * row[2], row[2]),
            |rows| rows.aggregate_linear_postprocess(|terms| *terms, |Tup2(total, weight)| total / weight),
        );
    }
}
