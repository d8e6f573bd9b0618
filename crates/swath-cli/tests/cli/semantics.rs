//! Small kernels with their right answers, most restated from other compilers' public bug reports.
//!
//! A case of `tests/semantics.jsonl` runs function `f` of `source` on `args`. It gives `want`, shaped as `swath run
//! --json` prints it and compared as `f32` where `f32` is set, or else the `exit` status and words of the `message`.

use crate::{Folder, repository};
use serde_json::Value;
use swath::Target;

fn same(found: &Value, wanted: &Value, as_f32: bool) -> bool {
    let bits = |value: &Value| value.as_f64().map(|x| if as_f32 { f64::from(x as f32) } else { x }.to_bits());
    match (found, wanted) {
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, as_f32)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && b.iter().all(|(key, b)| same(&found[key], b, as_f32))
        }
        _ if wanted.is_f64() => bits(found) == bits(wanted),
        _ => found == wanted,
    }
}

fn items(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

#[test]
fn every_case_holds_on_every_target_passed_and_bound() {
    let text = std::fs::read_to_string(repository().join("tests/semantics.jsonl")).unwrap();
    let targets = Target::all().filter(|target| target.check_executable().is_ok());
    let targets: Vec<Target> = targets.chain([Target::native().interpreted()]).collect();
    for case in text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let folder = Folder::new(case["source"].as_str().unwrap());
        for (target, is_bound) in targets.iter().flat_map(|target| [(target, false), (target, true)]) {
            let mut line = format!("run k.swath f --target {target}");
            for (name, value) in case["args"].as_object().unwrap() {
                let option = if is_bound && !items(&case["mut"]).contains(&name.as_str()) { "--bind" } else { "" };
                line += &format!(" {option} {name}={}", value.to_string().replace('"', ""));
            }
            if let Some(status) = case["exit"].as_i64() {
                folder.check_failure(&line, status as i32, &items(&case["message"]));
            } else {
                let found = folder.json(&line);
                assert!(same(&found, &case["want"], case["f32"] == true), "{}: swath {line}\n{found}", case["name"]);
            }
        }
    }
}
