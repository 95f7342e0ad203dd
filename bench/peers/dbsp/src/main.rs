//! dbsp-peer QUERY WORKERS STEP_ROWS FILE: runs a changelog through Feldera's dbsp, taking the output after each step.
//! FILE holds rows of four i64: key, value, weight, sign. Each line of input gets one of output: for "time", the seconds
//! of a run; for "answer", the rows that a run leaves standing, as JSON; for any other, nothing.
use dbsp::typed_batch::{IndexedZSetReader, SpineSnapshot};
use dbsp::utils::Tup2;
use dbsp::{DBData, OrdIndexedZSet, RootCircuit, Runtime, Stream};
use std::collections::BTreeMap;
use std::time::Instant;

type Rows<V> = Stream<RootCircuit, OrdIndexedZSet<i64, V>>;
type Changes = SpineSnapshot<OrdIndexedZSet<i64, i64>>;

fn serve<V: DBData>(arguments: &[String], value: fn(&[i64]) -> V, query: fn(&Rows<V>) -> Rows<i64>) {
    let workers: usize = arguments[2].parse().unwrap();
    let step_rows: usize = arguments[3].parse().unwrap();
    let words: Vec<i64> = std::fs::read(&arguments[4])
        .unwrap()
        .chunks(8)
        .map(|word| i64::from_le_bytes(word.try_into().unwrap()))
        .collect();
    let row = |row: &[i64]| Tup2(row[0], Tup2(value(row), row[3]));

    let run = |take: &mut dyn FnMut(Changes)| {
        let steps: Vec<Vec<_>> = words
            .chunks(4 * step_rows)
            .map(|step| step.chunks(4).map(row).collect())
            .collect();
        let (mut circuit, (input, output)) = Runtime::init_circuit(workers, move |circuit| {
            let (rows, input) = circuit.add_input_indexed_zset::<i64, V>();
            // A long step gives its changes in parts, of which `output` would keep only the last.
            Ok((input, query(&rows).accumulate_output()))
        })
        .unwrap();
        let start = Instant::now();
        for mut step in steps {
            input.append(&mut step);
            circuit.transaction().unwrap();
            output.take_from_all().into_iter().for_each(&mut *take);
        }
        start.elapsed().as_secs_f64()
    };

    for request in std::io::stdin().lines() {
        match request.unwrap().as_str() {
            "time" => println!("{}", run(&mut drop)),
            "answer" => {
                let mut table = BTreeMap::new();
                run(&mut |changes: Changes| {
                    for (key, value, weight) in changes.iter() {
                        *table.entry([key, value]).or_insert(0) += weight;
                    }
                });
                let standing = table.iter().flat_map(|(row, weight)| (0..*weight).map(move |_| row));
                println!("{:?}", standing.collect::<Vec<_>>());
            }
            _ => println!(),
        }
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    if arguments[1] == "top2_incremental" {
        serve(&arguments, |row| row[1], |rows| rows.topk_desc(2));
    } else {
        serve(
            &arguments,
            |row| Tup2(row[1] * row[2], row[2]),
            |rows| rows.aggregate_linear_postprocess(|terms| *terms, |Tup2(total, weight)| total / weight),
        );
    }
}
