//! `swath test`.

use crate::failure::{Failure, Result, tell};
use crate::harness::{self, Outcome, Settings, Status};
use crate::{output::Output, usage::Test};
use serde_json::json;

pub fn test(test: &Test, out: &mut Output) -> Result<()> {
    let settings = Settings {
        targets: test.targets.clone(),
        options: test.switches.options()?,
        filter: test.filter.clone(),
        spares_device: false,
    };
    let mut outcomes: Vec<Outcome> = Vec::new();
    for file in harness::find_files(&test.paths)? {
        let found = harness::run_file(&file, &settings)?;
        for outcome in &found {
            match outcome.status {
                Status::Failed(_) => tell(format_args!("{outcome}\n")),
                _ if test.verbose && !out.json => out.line(outcome),
                _ => {}
            }
        }
        if !out.json {
            out.line(format_args!("{}: {}", file.display(), harness::summary(&found)));
            out.flush();
        }
        outcomes.extend(found);
    }
    if out.json {
        let entry = |outcome: &Outcome| {
            let (status, message) = outcome.status.parts();
            let target = outcome.target.map(|target| target.to_string());
            json!({"name": outcome.name, "target": target, "status": status, "message": message})
        };
        let mut report = json!({});
        harness::counts(&outcomes).into_iter().for_each(|(status, count)| report[status] = count.into());
        report["tests"] = outcomes.iter().map(entry).collect();
        out.line(report);
    } else {
        harness::skip_reasons(&outcomes).into_iter().for_each(|reason| out.line(reason));
        out.line(format_args!("total: {}", harness::summary(&outcomes)));
    }
    if outcomes.iter().any(Outcome::is_failure) { Err(Failure::Tests) } else { Ok(()) }
}
