//! `--timings`: where a build's time went, for the terminal and for Perfetto.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::disk;
use crate::error::Result;
use crate::exec::Span;
use crate::graph::{Cwd, Dirs, File, Graph, OWN_DIR};
use crate::text::size;

const SLOWEST: usize = 10;

pub struct Timings<'a> {
    pub graph: &'a Graph,
    pub began: Instant,
    pub planned: Instant,
    pub spans: Vec<Span>,
}

fn time(span: &Span) -> Duration {
    span.end - span.start
}

impl Timings<'_> {
    /// Writes the trace, and gives the text for the terminal.
    pub fn report(&self, dirs: &Dirs) -> Result<String> {
        let (path, trace) = (self.critical_path(), File::built(format!("{OWN_DIR}/timings.json")));
        disk::write(&dirs.absolute(&trace), self.trace(&path).to_string() + "\n")?;
        let mut slowest: Vec<&Span> = self.spans.iter().collect();
        slowest.sort_by_key(|span| Reverse(time(span)));
        slowest.truncate(SLOWEST);
        let cpu: Duration = self.spans.iter().filter_map(|span| span.usage).map(|usage| usage.cpu).sum();
        let mut text = format!(
            "{:.2} s in all, {:.2} s of it probing and planning; the jobs took {:.2} s of CPU time\n",
            self.began.elapsed().as_secs_f32(),
            (self.planned - self.began).as_secs_f32(),
            cpu.as_secs_f32()
        );
        if !path.is_empty() {
            let length: Duration = path.iter().copied().map(time).sum();
            text += &self.table(&format!("critical path, {:.2} s", length.as_secs_f32()), &path);
            text += &self.table("slowest jobs", &slowest);
            text += &super::kernel_costs::table(self.graph, &self.spans, dirs);
        }
        Ok(text + &format!("trace for Perfetto: {}", dirs.relative(&trace, Cwd::Root)))
    }

    /// The chain of dependent jobs that took longest, which no number of cores would shorten.
    fn critical_path(&self) -> Vec<&Span> {
        let last_runs: HashMap<usize, &Span> = self.spans.iter().map(|span| (span.job, span)).collect();
        // For each job, the length of the longest chain that ends with it, and the job before it there.
        let mut chains: Vec<(Duration, Option<usize>)> = Vec::new();
        for (job, earlier) in self.graph.prerequisites().into_iter().enumerate() {
            let before = earlier.into_iter().max_by_key(|&earlier| chains[earlier].0);
            let own = last_runs.get(&job).copied().map(time).unwrap_or_default();
            chains.push((own + before.map(|before| chains[before].0).unwrap_or_default(), before));
        }
        let end = (0..chains.len()).max_by_key(|&job| chains[job].0);
        let jobs = std::iter::successors(end, |&job| chains[job].1);
        let mut path: Vec<&Span> = jobs.filter_map(|job| last_runs.get(&job).copied()).collect();
        path.reverse();
        path
    }

    fn table(&self, title: &str, spans: &[&Span]) -> String {
        let row = |span: &&Span| {
            let usage = span.usage.filter(|usage| usage.peak > 0);
            let (cpu, peak) = usage
                .map(|usage| (format!("{:.2} s", usage.cpu.as_secs_f32()), size(usage.peak)))
                .unwrap_or_default();
            let remark = if span.has_failed { ", failed" } else { "" };
            format!(
                "{:>9.2} s{cpu:>11}{peak:>11}  {}{remark}\n",
                time(span).as_secs_f32(),
                self.graph.jobs[span.job]
            )
        };
        format!(
            "{title}:\n{:>11}{:>11}{:>11}\n{}",
            "time",
            "CPU",
            "memory",
            spans.iter().map(row).collect::<String>()
        )
    }

    /// Chrome's trace event format. Each job takes the first row that is free when it starts.
    fn trace(&self, path: &[&Span]) -> Value {
        let micros = |instant: Instant| (instant - self.began).as_micros() as u64;
        let mut events = vec![
            json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "offcc"}}),
            json!({"ph": "X", "name": "probe and plan", "cat": "offcc", "pid": 1, "tid": 1, "ts": 0, "dur": micros(self.planned)}),
        ];
        let mut spans: Vec<&Span> = self.spans.iter().collect();
        spans.sort_by_key(|span| span.start);
        let mut rows: Vec<Instant> = Vec::new();
        for span in spans {
            let row = rows.iter().position(|&end| end <= span.start).unwrap_or(rows.len());
            rows.resize(rows.len().max(row + 1), span.end);
            rows[row] = span.end;
            let (job, usage) = (&self.graph.jobs[span.job], span.usage.unwrap_or_default());
            events.push(json!({
                "ph": "X", "name": job.to_string(), "cat": job.kind.to_string(), "pid": 1, "tid": row + 1,
                "ts": micros(span.start), "dur": micros(span.end) - micros(span.start),
                "args": {
                    "output": job.outputs[0].text(),
                    "cpu_us": usage.cpu.as_micros() as u64,
                    "peak_bytes": usage.peak,
                    "critical": path.iter().any(|&other| std::ptr::eq(other, span)),
                    "failed": span.has_failed,
                },
            }));
        }
        json!({"version": 1, "displayTimeUnit": "ms", "traceEvents": events})
    }
}
