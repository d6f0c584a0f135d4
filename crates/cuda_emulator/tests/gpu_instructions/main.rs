//! Compares the emulator with a GPU, instruction by instruction.
//!
//! With `WARPSMITH_DEVICE=gpu` both run, and each row that differs is shown. Without a GPU the
//! emulator's results are compared with digests of an H100's, in `h100.txt`.
//! `WARPSMITH_TEST_RECORD=DIR` writes the GPU's digests and all differing rows to that folder, and
//! `WARPSMITH_TEST_ROWS` sets the number of operands for a longer run on a GPU.

#[macro_use]
#[allow(dead_code)]
#[path = "../emulator/driver.rs"]
mod driver;

mod approximate;
mod forms;
mod operands;

use std::collections::HashMap;
use std::sync::Mutex;
use std::{env, fs, thread};

use driver::{Context, on_emulator, on_gpu};
use forms::{Form, Operands};

const RECORDED_ROWS: usize = 4096;
const FORMS_PER_KERNEL: usize = 32;

fn digest(results: &[[u64; 2]]) -> String {
    let mix = |state: u64, &word: &u64| operands::Random(state ^ word).next();
    format!("{:08x}", results.as_flattened().iter().fold(0, mix) as u32)
}

/// What a comparison has found.
#[derive(Default)]
struct Findings {
    digests: Vec<String>,
    /// For each form that fails, a summary and its rows.
    failures: Vec<(String, Vec<String>)>,
}

impl Findings {
    fn note(&mut self, form: &Form, problem: &str, rows: Vec<String>) {
        if !rows.is_empty() {
            self.failures.push((format!("{}: {} rows {problem}", form.text, rows.len()), rows));
        }
    }
}

fn compare(forms: &[Form], operands: &Operands, findings: &Mutex<Findings>) {
    let recorded: HashMap<&str, &str> = (include_str!("h100.txt").lines())
        .filter_map(|line| line.split_once(' ').map(|(digest, text)| (text, digest)))
        .collect();
    let emulated = on_emulator(|| {
        let _context = Context::new();
        operands.run(forms).unwrap()
    });
    let real = on_gpu().then(|| operands.run(forms).unwrap());

    for (index, form) in forms.iter().enumerate() {
        let range = index * operands.rows..(index + 1) * operands.rows;
        let (emulated, real) = (&emulated[range.clone()], real.as_ref().map(|all| &all[range]));
        let rows_where = |fails: &dyn Fn(usize) -> bool| {
            let show = |row| {
                let (inputs, own) = (operands.row(form, row), emulated[row]);
                let theirs = real.map(|real| format!(" GPU {:x?}", real[row])).unwrap_or_default();
                format!("{inputs:x?} emulator {own:x?}{theirs}")
            };
            (0..operands.rows).filter(|&row| fails(row)).map(show).collect::<Vec<_>>()
        };
        if approximate::is_approximate(form) {
            for (device, results) in [("the emulator", Some(emulated)), ("the GPU", real)] {
                let Some(results) = results else { continue };
                let rows = rows_where(&|row| {
                    let [a, b, ..] = operands.row(form, row);
                    !approximate::allows(form, [a, b], results[row][0])
                });
                findings.lock().unwrap().note(form, &format!("are too far off on {device}"), rows);
            }
        } else if let Some(real) = real {
            let rows = rows_where(&|row| emulated[row] != real[row]);
            let mut findings = findings.lock().unwrap();
            findings.digests.push(format!("{} {}\n", digest(real), form.text));
            findings.note(form, "differ", rows);
        } else if recorded.get(&*form.text) != Some(&&*digest(emulated)) {
            let summary = format!("{}: not what an H100 gave", form.text);
            findings.lock().unwrap().failures.push((summary, Vec::new()));
        }
    }
}

#[test]
fn every_form_gives_what_a_gpu_gives() {
    let asked = env::var("WARPSMITH_TEST_ROWS").ok().filter(|_| on_gpu());
    let rows = asked.map_or(RECORDED_ROWS, |rows| rows.parse::<usize>().unwrap());
    let forms = forms::all();
    let operands = Operands::new(&forms, rows.next_multiple_of(RECORDED_ROWS));
    if on_gpu() && driver::compute_capability() < 90 {
        return driver::skip("the instructions need sm_90");
    }
    let (pending, findings) = (Mutex::new(forms.chunks(FORMS_PER_KERNEL)), Mutex::default());
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(8) {
            scope.spawn(|| {
                Context::share();
                let next = || pending.lock().unwrap().next();
                std::iter::from_fn(next).for_each(|forms| compare(forms, &operands, &findings));
            });
        }
    });

    let Findings { mut digests, mut failures } = findings.into_inner().unwrap();
    digests.sort_by(|a, b| a[9..].cmp(&b[9..]));
    failures.sort();
    let report = |most: usize| -> String {
        let each = |(summary, rows): &(String, Vec<String>)| {
            let rows = rows.iter().step_by(rows.len().div_ceil(most).max(1));
            rows.fold(format!("{summary}\n"), |text, row| format!("{text}  {row}\n"))
        };
        failures.iter().map(each).collect()
    };
    if let Some(folder) = env::var_os("WARPSMITH_TEST_RECORD").map(std::path::PathBuf::from) {
        if on_gpu() && operands.rows == RECORDED_ROWS {
            fs::write(folder.join("h100.txt"), digests.concat()).unwrap();
        }
        fs::write(folder.join("differences.txt"), report(300)).unwrap();
    }
    println!("{} forms, {} rows each", forms.len(), operands.rows);
    assert!(failures.is_empty(), "{} forms fail:\n{}", failures.len(), report(2));
}
