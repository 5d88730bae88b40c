//! How `benches/sweep/run` talks to this peer: one tab-separated line in, one line out.
//!
//! | Request | Reply |
//! |---|---|
//! | `records` | each record, as `name=f32,f64` |
//! | `prepare NAME TYPE FILE LAYOUT PASS` | `ok`; the layout may be `reversed`, and the pass `backward` |
//! | `sample` | for each result, with `;` between them: 1 if it is row-major or else 0, and some of its elements |
//! | `time SECONDS` | the median time of a call, over about that long |
//! | `memory` | the most bytes that a call holds at once, beyond its inputs; the pool must be off |

use std::error::Error;
use std::io::{self, BufRead};
use std::time::Instant;

use peak_alloc::PeakAlloc;
use shapewise::Archive;

use crate::call::{Call, Outcome};
use crate::record::Record;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Any failure ends the peer, with a message.
pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Answers requests until standard input closes.
pub fn serve(tables: &[&[Record]]) -> Result<()> {
    let records = || tables.iter().copied().flatten();
    let mut job: Outcome = Box::new(|_| panic!("nothing is prepared"));
    for line in io::stdin().lock().lines() {
        let reply = match line?.split('\t').collect::<Vec<_>>()[..] {
            ["records"] => {
                let types = |record: &Record| joined(record.runs.iter().map(|run| run.0), ",");
                joined(records().map(|record| format!("{}={}", record.name, types(record))), " ")
            }
            ["prepare", name, dtype, file, layout, pass] => {
                let mut runs = records().filter(|record| record.name == name).flat_map(|record| record.runs);
                let (.., run) = runs.find(|run| run.0.name() == dtype).ok_or("there is no such record")?;
                job = run(Call::new(&Archive::open(file)?, layout == "reversed", pass == "backward"));
                "ok".into()
            }
            ["sample"] => {
                let mut samples = Vec::new();
                job(Some(&mut samples));
                let lines = samples
                    .iter()
                    .map(|it| format!("{} {}", u8::from(it.is_contiguous), joined(&it.values, " ")));
                joined(lines, ";")
            }
            ["time", seconds] => median_time(&job, seconds.parse()?).to_string(),
            ["memory"] => {
                HEAP.reset_peak_usage();
                let before = HEAP.current_usage();
                job(None);
                (HEAP.peak_usage() - before).to_string()
            }
            ref other => return Err(format!("unknown request {other:?}").into()),
        };
        println!("{reply}");
    }
    Ok(())
}

fn joined(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// As `median_time` in `peers.py`.
fn median_time(job: &Outcome, seconds: f64) -> f64 {
    let (start, mut times) = (Instant::now(), Vec::new());
    while start.elapsed().as_secs_f64() < seconds * if times.len() < 4 { 8.0 } else { 1.0 }
        || times.is_empty()
    {
        let call = Instant::now();
        job(None);
        times.push(call.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) / 2]
}
