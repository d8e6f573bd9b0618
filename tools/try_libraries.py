"""Runs the tests of libraries that are written for Numba, with Swath's decorators in the place of Numba's.

It counts the functions that run and the tests that pass, and lists the commonest causes of the rest. The libraries and
this checkout are installed into a virtual environment in FOLDER, which should be outside the checkout.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tarfile
import time
from collections import defaultdict
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
VERSIONS = {"numbagg": "0.10.0", "quantecon": "0.11.4", "stumpy": "1.14.1"}
NEEDED_BY_TESTS = "bottleneck dask[distributed] hypothesis pandas polars pytest pytest-timeout tabulate xarray".split()
# The files of tests that need a network, a cluster or a GPU, or that time things or check types.
LEFT_OUT = r"notebooks|gpu_|_ray\.|benchmark|stub_"
SECONDS_FOR_A_TEST = 120


def install(folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip = [str(folder / "bin/python"), "-m", "pip", "--quiet"]
    pinned = {name: f"{name}=={version}" for name, version in VERSIONS.items()}
    subprocess.run([*pip, "install", TOOLS.parent, *pinned.values(), *NEEDED_BY_TESTS], check=True)
    # Only stumpy's wheel lacks its tests.
    subprocess.run([*pip, "download", "--no-deps", "--no-binary=stumpy", "-d", folder, pinned["stumpy"]], check=True)
    with tarfile.open(folder / f"stumpy-{VERSIONS['stumpy']}.tar.gz") as archive:
        archive.extractall(folder, filter="data")


def run_tests(folder: Path, library: str, log: Path, seconds: float) -> None:
    root = folder / f"stumpy-{VERSIONS[library]}" if library == "stumpy" else next(folder.glob("lib/*/site-packages"))
    files = (root / ("tests" if library == "stumpy" else library)).rglob("test_*.py")
    command = [str(folder / "bin/python"), "-m", "pytest", "-p", "swap_numba", "-p", "no:cacheprovider", "--tb=line"]
    command += [f"--timeout={SECONDS_FOR_A_TEST}", "--continue-on-collection-errors"]
    command += sorted(str(file) for file in files if not re.search(LEFT_OUT, file.name))
    path = os.pathsep.join([str(TOOLS), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = {**os.environ, "SWAP_LOG": str(log), "PYTHONPATH": path}
    end = time.monotonic() + seconds
    with log.with_suffix(".txt").open("w") as output:
        try:
            # A test that ends the process is logged as started, and the next process leaves it out.
            while True:
                logged = log.read_text()
                left = end - time.monotonic()
                run = subprocess.run(command, cwd=root, env=environment, stdout=output, stderr=output, timeout=left)
                if run.returncode >= 0 or log.read_text().count('["started"') == logged.count('["started"'):
                    return
        except subprocess.TimeoutExpired:
            pass


def print_causes(heading: str, causes: dict[str, str]) -> None:
    """A cause may end in a tab and a place."""
    subjects = defaultdict(list)
    for subject, cause in causes.items():
        message, _, place = cause.partition("\t")
        subjects[message[:160]].append(f"{subject.partition('#')[0]} {place}")
    print(f"  {heading}: {len(causes)}")
    for message, examples in sorted(subjects.items(), key=lambda pair: -len(pair[1]))[:20]:
        print(f"  {len(examples):5} {message}\n          such as {examples[0]}")


def report(library: str, log: Path) -> None:
    events: dict[str, dict[str, str]] = defaultdict(dict)
    for event, subject, cause in map(json.loads, log.read_text().splitlines()):
        events[event][subject] = cause
    if not events["collected"]:
        sys.exit(f"{library}: no tests were collected; see {log.with_suffix('.txt')}")
    refused, failed = events["refused"], events["failed"]
    ran = events["ran"].keys() - refused.keys()
    unreached = events["decorated"].keys() - ran - refused.keys()
    unfinished = events["started"].keys() - {*events["passed"], *failed, *events["skipped"]}
    print(f"{library} {VERSIONS[library]}")
    print(f"  functions: {len(ran)} run, {len(refused)} refused at least once, {len(unreached)} not reached")
    print(f"  tests: {len(events['passed'])} pass, {len(failed)} fail, {len(events['skipped'])} skip,", end=" ")
    print(f"{len(unfinished)} crashed or were cut short, of {max(map(int, events['collected']))}")
    print_causes("refusals", refused)
    print_causes("other failures", {test: cause for test, cause in failed.items() if "CompileError" not in cause})
    print_causes("unfinished", dict.fromkeys(unfinished, "no result"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=VERSIONS, action="append")
    parser.add_argument("--seconds", type=float, default=3600, help="for each library; a short run is a wide sample")
    parser.add_argument("--installed", action="store_true", help="install nothing, since FOLDER is ready")
    options = parser.parse_args()
    folder = options.folder.resolve()
    if not options.installed:
        install(folder)
    for library in options.only or VERSIONS:
        log = folder / f"{library}.jsonl"
        log.write_text("")
        run_tests(folder, library, log, options.seconds)
        report(library, log)


if __name__ == "__main__":
    main()
